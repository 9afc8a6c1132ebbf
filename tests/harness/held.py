"""A step that runs until the test lets it end, so that the test can change the node meanwhile."""

import contextlib
import itertools
from collections.abc import Iterator
from dataclasses import dataclass

from .cluster import Cluster
from .daemon import wait_for

_numbers = itertools.count()


class Gate:
    """`script` is for each task. Its pause makes the step long enough for gpupod to ask about its GPUs."""

    def __init__(self, cluster: Cluster, status: int = 0) -> None:
        self._home = cluster.home
        self._name = name = f"gate{next(_numbers)}"
        self.script = (
            f"sleep 0.15; touch {name}.$SLURMD_NODENAME.$SLURM_JOB_ID; until [ -e {name} ]; do sleep 0.05; done; exit {status}"
        )

    def await_nodes(self, count: int = 1) -> str:
        """Returns the job's id."""
        wait_for(lambda: len(list(self._home.glob(f"{self._name}.*"))) >= count, "the step to start")
        return next(self._home.glob(f"{self._name}.*")).suffix[1:]

    def open(self) -> None:
        (self._home / self._name).touch()


@dataclass
class HeldStep:
    job: str
    lines: list[str] | None = None  # gpupod's, once the step has ended
    status: int | None = None


@contextlib.contextmanager
def held_step(cluster: Cluster, srun: str, nodes: int = 1, status: int = 0, **how: object) -> Iterator[HeldStep]:
    gate = Gate(cluster, status)
    process = cluster.spawn([*srun.split(), "sh", "-c", gate.script], **how)
    try:
        step = HeldStep(gate.await_nodes(nodes))
        yield step
    finally:
        gate.open()
    output = "".join(process.communicate(timeout=120))
    step.lines = [line.strip() for line in output.splitlines() if "gpupod:" in line]
    step.status = process.returncode
