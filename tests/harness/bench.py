"""Measures two things side by side, and prints their ratio."""

import contextlib
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path

from . import machines
from .live import fabric_manager
from .paths import BUILD, SOURCE

STEP = {
    "PATH": os.defpath,
    "SLURM_CONF": "/nonexistent/slurm.conf",
    "SLURM_GPUS_ON_NODE": "8",
    "SLURM_STEP_GPUS": "0,1,2,3,4,5,6,7",
    "CUDA_VISIBLE_DEVICES": "0,1,2,3,4,5,6,7",
    "SLURM_JOB_NUM_NODES": "2",
    # A step in a batch job has about as many.
    **{f"{owner}_VARIABLE_{number}": "value" for owner in ("SLURM", "LOGIN") for number in range(50)},
}


def run(command: Sequence[object], env: Mapping[str, str] = STEP) -> str:
    return subprocess.run(command, env=env, check=True, capture_output=True, text=True).stdout


def side_by_side(rounds: int, *sides: Callable[[], object]) -> list[float]:
    """Each side's median time in seconds. They take turns at going first, so that noise hits all alike."""
    times: list[list[float]] = [[] for _ in sides]
    for turn in range(rounds):
        for offset in range(len(sides)):
            index = (turn + offset) % len(sides)
            start = time.perf_counter()
            sides[index]()
            times[index].append(time.perf_counter() - start)
    return [statistics.median(each) for each in times]


def instructions(command: Sequence[object], *options: str, check: bool = True, **how: object) -> int:
    """What the command and its children execute outside the kernel. `options` are callgrind's."""
    with tempfile.TemporaryDirectory() as folder:
        callgrind = ["valgrind", "--tool=callgrind", f"--callgrind-out-file={folder}/%p", *options]
        result = subprocess.run([*callgrind, *map(str, command)], capture_output=True, text=True, check=check, **how)
    return sum(map(int, re.findall(r"Collected : (\d+)", result.stderr)))


def program(name: str) -> Path:
    """Build tests/bench/`name`, which tests/bench/local.mk describes."""
    subprocess.run(["make", "-s", "-C", BUILD, f"tests/bench/{name}"], check=True, stdout=subprocess.DEVNULL, cwd=SOURCE)
    return BUILD / "tests/bench" / name


def idle_plugin() -> dict[str, str]:
    """A cluster's files that load tests/bench/idle_spank.c, an empty SPANK plugin."""
    return {"plugstack.conf": f"required {program('idle_spank.so')}\n"}


@contextlib.contextmanager
def generated_h100() -> Iterator[None]:
    """Starts the benchmark again in a private mount namespace, which shows a DGX H100 as this machine."""
    if os.geteuid() != 0:
        sys.exit("only root can stand a generated machine in for this one")
    if sys.argv[1:] != ["--private"]:
        os.execvp("unshare", ["unshare", "--mount", sys.executable, sys.argv[0], "--private"])
    with tempfile.TemporaryDirectory() as name:
        tree = Path(name)
        subprocess.run(["mount", "-t", "tmpfs", "tree", tree], check=True)
        try:
            machines.write_capture(machines.build("dgx-h100"), tree)
            for folder in ("sys/bus", "sys/class", "sys/devices", "sys/module", "proc/driver", "run"):
                subprocess.run(["mount", "--bind", tree / folder, f"/{folder}"], check=True)
            with fabric_manager(tree):
                yield
        finally:
            subprocess.run(["umount", "--lazy", tree], check=True)


def report(what: str, unit: str, **sides: float) -> None:
    """Print two figures, and the first over the second."""
    (first, a), (second, b) = sides.items()
    digits = 0 if min(a, b) >= 1000 else 2
    print(f"{what}: {first} {a:,.{digits}f} {unit}, {second} {b:,.{digits}f} {unit}, ratio {a / b:.3f}", flush=True)
