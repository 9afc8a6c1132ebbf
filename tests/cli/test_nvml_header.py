"""gpupod's own declarations of NVML's interface, against NVIDIA's nvml.h."""

import os
import re
import subprocess
from pathlib import Path

import pytest

OURS = Path(__file__).parents[2] / "common/health/read/nvml_api.h"

# Each of our structs, with NVML's type and its names for our members.
FABRIC = {"cluster": "clusterUuid", "status": "status", "clique": "cliqueId", "state": "state"}
VERSIONED = {f"info.{ours}": theirs for ours, theirs in FABRIC.items()} | {"version": "version", "health_mask": "healthMask"}
FIELD = {"id": "fieldId", "scope": "scopeId", "timestamp": "timestamp", "latency_us": "latencyUsec", "type": "valueType"}
FIELD |= {"result": "nvmlReturn", "value.narrow": "value.uiVal", "value.wide": "value.ullVal"}
STRUCTS = [
    ("gp_nvml_field", "nvmlFieldValue_t", FIELD),
    ("gp_nvml_fabric_v1", "nvmlGpuFabricInfo_t", FABRIC),
    ("gp_nvml_fabric", "nvmlGpuFabricInfo_v2_t", VERSIONED),
    ("gp_nvml_fabric", "nvmlGpuFabricInfo_v3_t", VERSIONED | {"health_summary": "healthSummary"}),
]
# With their layouts checked, these stand for NVML's in the functions' types.
TYPES = {
    "gp_nvml_handle": "nvmlDevice_t",
    "gp_nvml_result": "nvmlReturn_t",
    "gp_nvml_field": "nvmlFieldValue_t",
    "gp_nvml_fabric_v1": "nvmlGpuFabricInfo_t",
    "gp_nvml_fabric": "nvmlGpuFabricInfoV_t",
}


@pytest.fixture(scope="module")
def header():
    cuda = Path(os.environ.get("CUDA_HOME", "/usr/local/cuda"))
    command = ["cc", "-M", f"-I{cuda}/include", "-xc", "-"]
    found = re.search(r"\S*/nvml\.h", subprocess.run(command, input="#include <nvml.h>", capture_output=True, text=True).stdout)
    if not found:
        pytest.skip("nvml.h is not in the compiler's path, CPATH or CUDA_HOME")
    return Path(found[0])


def their_name(constant):
    if clock := re.fullmatch("GP_NVML_CLOCKS_(.*)", constant):
        return "nvmlClocksThrottleReason" + clock[1].title().replace("_", "")
    return re.sub(r"NVML_FABRIC_V(\d)", r"nvmlGpuFabricInfo_v\1", constant.removeprefix("GP_"))


def compare(header, ours):
    """The names that differ, and those that this nvml.h does not have."""
    known = set(re.findall(r"\w+", header.read_text(errors="replace")))
    if "NVML_GPU_FABRIC_HEALTH_MASK_WIDTH_DEGRADED_BW 0x11" in header.read_text(errors="replace"):
        known.remove("NVML_GPU_FABRIC_HEALTH_MASK_WIDTH_DEGRADED_BW")  # CUDA 12.4 wrote binary 11 as hexadecimal
    lines, absent = ["#include <stddef.h>", f'#include "{header}"', ours], []

    def claim(name, condition):
        if name in known:
            lines.append(f'_Static_assert({condition}, "differs: {name}");')
        else:
            absent.append(name)

    for constant in re.findall(r"\b(GP_NVML_\w+)(?: =| \()", ours):
        claim(their_name(constant), f"(long long){constant} == (long long){their_name(constant)}")
    for mine, theirs, members in STRUCTS:
        claim(theirs, f"sizeof({mine}) {'>=' if '_v2_' in theirs else '=='} sizeof({theirs})")
        for a, b in members.items():
            claim(theirs, f"offsetof({mine}, {a}) == offsetof({theirs}, {b})")
            claim(theirs, f"sizeof((({mine} *)0)->{a}) == sizeof((({theirs} *)0)->{b})")
    lines += [f"#define {mine} {theirs}" for mine, theirs in TYPES.items() if theirs in known]
    lines += ["#define TYPE(member, symbol, optional, returned, ...) typedef returned our_##symbol(__VA_ARGS__);"]
    lines += ["GP_NVML_FUNCTIONS(TYPE)"]
    for symbol in re.findall(r"F\(\w+, (nvml\w+)", ours):
        claim(symbol, f"__builtin_types_compatible_p(our_{symbol}, __typeof__({symbol}))")

    result = subprocess.run(["cc", "-fsyntax-only", "-w", "-xc", "-"], input="\n".join(lines), capture_output=True, text=True)
    different = set(re.findall(r"differs: (\w+)", result.stderr))
    assert different or result.returncode == 0, result.stderr
    return different, set(absent)


def test_our_declarations_are_nvmls(header):
    different, absent = compare(header, OURS.read_text())
    assert different == set()
    if absent:
        pytest.skip(f"the rest agree, but {header} is too old for {', '.join(sorted(absent))}")


@pytest.mark.parametrize(
    "right, wrong, name",
    [
        ("GPU_IS_LOST = 15", "GPU_IS_LOST = 14", "NVML_ERROR_GPU_IS_LOST"),
        ("long long latency_us", "int latency_us", "nvmlFieldValue_t"),
        ("unsigned, unsigned long long *)", "unsigned, unsigned *)", "nvmlDeviceGetTotalEccErrors"),
    ],
)
def test_a_wrong_declaration_is_found(header, right, wrong, name):
    assert compare(header, OURS.read_text().replace(right, wrong))[0] == {name}
