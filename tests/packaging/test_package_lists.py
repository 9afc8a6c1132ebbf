"""./run's package lists are whole. A machine that has run other commands would hide a gap in one."""

import re
import subprocess
from pathlib import Path

import pytest

from harness.paths import SOURCE

PRODUCT = ["cli", "cluster", "common", "job_submit", "spank"]
FROM_CONDA_FORGE = {"nccl.h", "cuda_runtime_api.h"}


def output(*command, **how):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, **how).stdout


def system_headers(folders):
    """The files that the folders' own #include <...> lines lead to."""
    sources = [path for folder in folders for path in (SOURCE / folder).rglob("*.[ch]")]
    names = {name for path in sources for name in re.findall(r"^#include <(.+)>", path.read_text(), re.M)}
    flags = output("pkg-config", "--cflags", "json-c").split()
    for name in sorted(names - FROM_CONDA_FORGE - {"gpupod.h"}):
        rule = output("gcc", "-M", *flags, "-xc", "-", input=f"#include <{name}>\n")
        yield next(Path(word).resolve() for word in rule.split() if word.endswith(f"/{name}"))


def brought_by(package_list):
    """The list's packages and those that they depend on."""
    script = f'. scripts/packages.sh; apt-cache depends --recurse --important "${{{package_list}[@]}}"'
    return set(re.findall(r"^\w\S*", output("bash", "-c", script, cwd=SOURCE), re.M))


@pytest.mark.parametrize("package_list, folders", [("BUILD_PACKAGES", PRODUCT), ("LINT_PACKAGES", [*PRODUCT, "tests"])])
def test_a_list_brings_every_header_that_its_command_reads(package_list, folders):
    owners = {line.split(":")[0] for line in output("dpkg-query", "--search", *system_headers(folders)).splitlines()}
    assert "libslurm-dev" in owners
    assert owners - brought_by(package_list) == set()
