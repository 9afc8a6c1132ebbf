"""Programs and libraries that Debian lacks, from conda-forge."""

import fcntl
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from .paths import CACHE

# In another release's root this is the machine's own folder.
CONDA = Path(os.environ.get("GPUPOD_TEST_CONDA", CACHE / "conda"))


def conda_prefix(name: str, *specs: str) -> Path:
    """Return a cached folder with the package `name` in its bin/, lib/ and include/, that every user can read.

    `specs` replace `name` in micromamba's arguments, to pin a version or add packages.
    Skips the calling test if the package is not cached and micromamba is absent.
    """
    prefix = CONDA / name
    stamp = prefix / ".complete"
    wanted = specs or (name,)
    prefix.parent.mkdir(parents=True, exist_ok=True)
    with (prefix.parent / ".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if stamp.exists() and stamp.read_text() == " ".join(wanted):
            return prefix
        if not shutil.which("micromamba"):
            pytest.skip(f"{name} comes from conda-forge, and micromamba is not installed")
        shutil.rmtree(prefix, ignore_errors=True)
        places = ["--root-prefix", prefix.parent / ".root", "--prefix", prefix]
        channel = ["--override-channels", "--channel", "conda-forge"]
        subprocess.run(["micromamba", "create", "--yes", "--quiet", *places, *channel, *wanted], check=True, timeout=1200)
        stamp.write_text(" ".join(wanted))
    return prefix
