"""The layer check of `./run lint`, on a made-up tree: it passes, and one more include breaks each rule."""

import itertools
import subprocess
import sys

import pytest

from harness.paths import SOURCE

STACK = "include base os config topology plan profile node health launch".split()
SOUND = {
    **{f"common/{layer}/a.h": "" for layer in STACK},
    **{f"common/{upper}/a.c": f'"common/{upper}/a.h" "common/{lower}/a.h"' for lower, upper in itertools.pairwise(STACK)},
    "common/include/gpupod.h": "<stddef.h>",
    "common/health/check/b.c": '"common/health/a.h" "common/base/a.h"',
    "common/examples/plan.c": "<gpupod.h> <stdio.h>",
    "cluster/a.h": '<slurm/slurm.h> "common/config/a.h"',
    "job_submit/a.h": '"cluster/a.h" "common/base/a.h"',
    "job_submit/b.h": '"job_submit/a.h"',
    "job_submit/c.c": '"job_submit/b.h"',
    "job_submit/c.h": "",
    "spank/a.h": '<gpupod.h> <slurm/spank.h> "common/config/a.h"',
    "cli/a.h": '<gpupod.h> "common/base/a.h"',
    "cli/config/a.c": '"cluster/a.h" "cli/a.h"',
    "cli/inspect/a.h": '"common/launch/a.h"',
    "cli/nccl/a.h": '"common/os/a.h"',
    "cli/verify/a.c": '"cli/nccl/a.h" "common/node/a.h"',
    "tests/a.h": "",
}


@pytest.fixture
def check(tmp_path):
    """Adds includes to the sound tree, and returns the faults."""

    def run(*additions):
        for name, includes in [*SOUND.items(), *additions]:
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            with open(tmp_path / name, "a") as file:
                file.writelines(f"#include {include}\n" for include in includes.split())
        result = subprocess.run([sys.executable, SOURCE / "scripts/layers.py", tmp_path], capture_output=True, text=True)
        faults = result.stdout.splitlines()[1:]
        assert (result.returncode, result.stderr) == (bool(faults), "")
        return faults

    return run


def test_a_tree_that_keeps_the_rules_passes(check):
    assert check() == []


def test_no_layer_may_include_the_next(check):
    steps = list(itertools.pairwise(STACK))
    faults = check(*((f"common/{lower}/new.c", f'"common/{upper}/a.h"') for lower, upper in steps))
    assert set(faults) == {f"common/{low}/new.c:1: common/{low}/ may not include common/{up}/a.h" for low, up in steps}


@pytest.mark.parametrize(
    "source, include, fault",
    [
        ("common/base/new.c", '"../os/a.h"', "common/base/ may not include common/os/a.h"),
        ("common/base/new.c", "<common/os/a.h>", "common/base/ may not include common/os/a.h"),
        ("common/health/check/new.c", '"common/launch/a.h"', "common/health/ may not include common/launch/a.h"),
        ("common/launch/new.c", "<slurm/spank.h>", "common/ may not include Slurm's slurm/spank.h"),
        ("common/launch/new.c", "<slurm.h>", "common/ may not include Slurm's slurm.h"),
        ("common/launch/new.c", '"cluster/a.h"', "common/launch/ may not include cluster/a.h"),
        ("common/launch/new.c", '"tests/a.h"', "common/launch/ may not include tests/a.h"),
        ("common/examples/new.c", '"common/base/a.h"', "common/examples/ may not include common/base/a.h"),
        ("cluster/new.c", '"common/os/a.h"', "cluster/ may not include common/os/a.h"),
        ("cluster/new.c", '"job_submit/a.h"', "cluster/ may not include job_submit/a.h"),
        ("job_submit/new.c", '"common/topology/a.h"', "job_submit/ may not include common/topology/a.h"),
        ("spank/new.c", '"common/launch/a.h"', "spank/ may not include common/launch/a.h"),
        ("cli/new.c", '"common/node/a.h"', "cli/ may not include common/node/a.h"),
        ("cli/new.c", '"cli/inspect/a.h"', "cli/ may not include cli/inspect/a.h"),
        ("cli/verify/new.c", '"spank/a.h"', "cli/verify/ may not include spank/a.h"),
    ],
)
def test_a_forbidden_include_is_named_with_its_line(check, source, include, fault):
    assert check((source, f"<stdio.h> {include}")) == [f"{source}:2: {fault}"]


@pytest.mark.parametrize(
    "source, include, modules",
    [
        ("job_submit/a.h", "job_submit/a.h", "a"),
        ("job_submit/a.h", "job_submit/b.h", "ab"),
        ("job_submit/a.c", "job_submit/b.h", "ab"),
        ("job_submit/a.c", "job_submit/c.h", "abc"),
    ],
    ids=["a-header-alone", "headers", "modules", "three-modules"],
)
def test_a_circle_is_named(check, source, include, modules):
    (fault,) = check((source, f'"{include}"'))
    assert set(fault.removeprefix("a circle of includes: ").split(" -> ")) == {f"job_submit/{name}" for name in modules}


@pytest.mark.parametrize(
    "source, words",
    [
        ("common/loose.c", "belongs in the folder of its layer"),
        ("common/misc/a.h", "common/misc/ has no place among the layers"),
        ("cli/misc/a.c", "cli/misc/ has no place among the layers"),
    ],
)
def test_a_file_outside_the_layers_is_named(check, source, words):
    (fault,) = check((source, ""))
    assert fault.startswith(f"{source}: ") and words in fault
