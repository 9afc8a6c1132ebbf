"""Runs gpupod-monitor on a cluster's nodes, and reads what it leaves."""

import json
import re
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path

from .cluster import Cluster

OK, WARN, FAIL, UNKNOWN, SKIPPED = range(5)


def start_monitor(
    cluster: Cluster, node: str | None, folder: Path | None = None, env: Mapping[str, str] | None = None, wrapper: Sequence[str] = ()
) -> subprocess.Popen[str]:
    """With no more than slurmd gives it. Under `topology=.`, `folder` is the capture that it judges."""
    variables = {"SLURM_CONF": cluster.env["SLURM_CONF"], **({"SLURMD_NODENAME": node} if node else {}), **(env or {})}
    command = [*wrapper, cluster.prefix / "sbin/gpupod-monitor"]
    return subprocess.Popen(command, env=variables, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)


def finish(monitor: subprocess.Popen[str], status: int = 0) -> str:
    """Returns all that it printed. Its promise is 30 s."""
    output = monitor.communicate(timeout=30)[0]
    assert monitor.returncode == status, output
    return output


def run_monitor(*arguments: object, status: int = 0, **options: object) -> str:
    return finish(start_monitor(*arguments, **options), status)


def health_check_program(cluster_dir: Path, prefix: Path) -> str:
    """The script that a site needs whose slurm.conf is not in the usual place."""
    return f"#!/bin/sh\nSLURM_CONF={cluster_dir}/slurm.conf exec {prefix}/sbin/gpupod-monitor\n"


def reasons(cluster: Cluster) -> dict[str, str]:
    """Of the nodes that are out of service, as `sinfo -R` shows them."""
    lines = cluster.run(["sinfo", "-RahN", "-o", "%N %E"], admin=True, check=True).stdout.splitlines()
    return dict(line.split(" ", 1) for line in lines)


def samples(text: str) -> dict[str, float]:
    """Prometheus text, by each series without its node label, as in 'gpupod_check_status{check="efa"}'."""
    pairs = (line.rsplit(" ", 1) for line in text.splitlines() if not line.startswith("#"))
    return {re.sub(r',?node="[^"]*"', "", series).removesuffix("{}"): float(value) for series, value in pairs}


def record_path(cluster: Cluster, node: str) -> Path:
    return cluster.dir / f"spool/{node}/gpupod-monitor.json"


def age_last_drain(cluster: Cluster, node: str, hours: float) -> None:
    record = json.loads(record_path(cluster, node).read_text())
    record_path(cluster, node).write_text(json.dumps(record | {"drained_at": record["drained_at"] - int(hours * 3600)}))
