"""Builds and runs the library's installed example, as its first comment tells a reader to."""

import os
import re
import subprocess
from collections.abc import Mapping
from pathlib import Path

# No LD_LIBRARY_PATH, and no gpupod.conf.
ENV = {"PATH": os.defpath, "SLURM_CONF": os.devnull}


def build(prefix: Path, folder: Path, env: Mapping[str, str] = os.environ) -> Path:
    script = 'flags=$(pkg-config --cflags --libs gpupod); cc "$0" $flags -o plan'
    subprocess.run(["sh", "-ec", script, prefix / "share/gpupod/examples/plan.c"], cwd=folder, env=env, check=True)
    return folder / "plan"


def library_of(program: Path) -> Path:
    """The libgpupod that the dynamic linker finds for it."""
    listing = subprocess.check_output(["ldd", program], env=ENV, text=True)
    return Path(re.search(r"libgpupod\.so\.0 => (.+?)( \(|$)", listing, re.M)[1]).resolve(strict=True)


def tasks(program: Path, topology: Path, count: int) -> list[tuple[str, str]]:
    """Each task's GPUs and CPUs."""
    output = subprocess.check_output([program, topology, str(count)], env=ENV, text=True)
    return re.findall(r"^task \d+ gpus (\S+) cpus (\S+)$", output, re.M)
