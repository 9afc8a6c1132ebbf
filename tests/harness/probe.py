"""Reads and judges what tests/guest/probe.c printed."""

import collections
import re
from collections.abc import Iterable
from dataclasses import dataclass

from .guest import GPU_NUMA_NODES, GPUS, USER, Guest

ALL_RAILS = "=" + ",".join(f"mlx5_{i}:1" for i in range(8))
POLICIES = ["default", "preferred", "bind", "interleave", "local", "preferred"]  # the kernel's MPOL_*
RANK_VARIABLES = ("TEST_RANK", "LOCAL_RANK", "OMPI_COMM_WORLD_LOCAL_RANK", "SLURM_PROCID")


@dataclass(frozen=True)
class Task:
    cpus: set[int]
    memory: tuple[str, set[int]]  # the policy and its NUMA nodes
    minors: set[int]  # of the GPUs that it may open
    memlock: int
    env: dict[str, str]

    @property
    def rank(self) -> int:
        return next((int(self.env[name]) for name in RANK_VARIABLES if name in self.env), 0)

    @property
    def numa_nodes(self) -> set[int]:
        return {cpu // 2 for cpu in self.cpus}

    @property
    def sockets(self) -> set[int]:
        return {cpu // 8 for cpu in self.cpus}


def _bits(text: str) -> set[int]:
    return {bit for bit in range(64) if int(text) >> bit & 1}


def tasks(output: str) -> list[Task]:
    """The processes that ran `probe`, in order of rank. Other lines are ignored."""
    seen: dict[str, dict[str, dict[str, str]]] = collections.defaultdict(lambda: {"fact": {}, "env": {}})
    for process, kind, name, value in re.findall(r"^probe (\d+) (fact|env) ([^=\n]+)=(.*)$", output, re.MULTILINE):
        seen[process][kind][name] = value
    found = [
        Task(
            cpus=_bits(report["fact"]["cpus"]),
            memory=(POLICIES[int(report["fact"]["policy"])], _bits(report["fact"]["nodes"])),
            minors=_bits(report["fact"]["minors"]),
            memlock=int(report["fact"]["memlock"]),
            env=report["env"],
        )
        for report in seen.values()
    ]
    return sorted(found, key=lambda task: task.rank)


def messages(output: str) -> list[str]:
    """What gpupod said on a node: the plugin, or `gpupod exec`."""
    return re.findall(r"gpupod: (?:pod\d|worker \d+):.*", output)


def srun(guest: Guest, options: str, before: str = "") -> tuple[list[Task], list[str]]:
    """Runs the probe as the user's step. Returns its tasks, and what gpupod said about it."""
    result = guest.run(f"{before} srun {options} /usr/local/bin/probe", user=USER)
    return tasks(result.stdout), messages(result.stderr)


def gpu_of(task: Task) -> int:
    """The place in PCI order of the one GPU that gpupod gave the task."""
    return GPUS.index(task.env["GPUPOD_GPUS"])


def assert_one_task_beside_each_gpu(found: list[Task]) -> None:
    """Task i has a core beside GPU i and one more of that socket, that GPU's memory and its NIC."""
    seen = [
        (gpu_of(task), len(task.cpus), task.numa_nodes & set(GPU_NUMA_NODES), task.sockets, task.memory)
        for task in found
    ]
    wanted = [(i, 2, {node}, {node // 4}, ("preferred", {node})) for i, node in enumerate(GPU_NUMA_NODES)]
    assert seen == wanted, seen
    cpus = [task.cpus for task in found]
    assert set().union(*cpus) == set(range(16)), cpus
    nics = [(task.env["NVSHMEM_HCA_LIST"], task.env["UCX_NET_DEVICES"]) for task in found]
    assert nics == [(f"mlx5_{i}:1", f"mlx5_{i}:1,front0") for i in range(8)], nics


def count_beside_their_gpu(found: list[Task], gpus: Iterable[int] = range(8)) -> int:
    """How many have cores of their own, all on their GPU's socket and one on its NUMA node."""
    return sum(
        GPU_NUMA_NODES[gpu] in task.numa_nodes
        and task.sockets == {gpu // 4}
        and not any(task.cpus & other.cpus for other in found if other is not task)
        for task, gpu in zip(found, gpus, strict=True)
    )


def batch(guest: Guest, options: str, script: str) -> tuple[list[Task], list[str]]:
    """Runs a job whose probes write to the file `ranks`. Returns them, and what gpupod said."""
    guest.put({"/tmp/job.sh": f"#!/bin/bash\n{script}\n"})
    command = f": >ranks; sbatch -Q --wait -o out {options} /tmp/job.sh; status=$?; cat out ranks; rm ranks; exit $status"
    output = guest.run(command, user=USER, seconds=600).stdout
    return tasks(output), messages(output)
