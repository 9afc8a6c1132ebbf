"""The demo's cluster: the reference pod, with the monitor, a history, and a capture for each node."""

from pathlib import Path

from harness import machines
from harness.faults import LIMITS, Capture
from harness.reference import ReplayedPod

GPUPOD_CONF = "[node]\ndrain = yes\nhistory = {dir}/history/%n.jsonl\n"


class MonitoredPod(ReplayedPod):
    """Nodes on one machine can differ only in their slurm.conf's folder, so each has links to the shared files."""

    def __init__(self, prefix: Path, machine: machines.Machine) -> None:
        # At 1 s, slurmctld would find no time to ping a node that has come back.
        settings = ["HealthCheckProgram={dir}/health-check", "HealthCheckInterval=2"]
        super().__init__(prefix, machine, slurm_conf=settings, gpupod_conf=GPUPOD_CONF)
        self.captures: dict[str, Capture] = {}

    def _write_configuration(self) -> None:
        super()._write_configuration()
        monitor = self.prefix / "sbin/gpupod-monitor"
        self.write("health-check", f"#!/bin/sh\nSLURM_CONF={self.dir}/$SLURMD_NODENAME/slurm.conf exec {monitor}\n", 0o755)
        for node in self.pod.names:
            folder = self.dir / node
            self.captures[node] = Capture(self.machine, folder / "machine")
            (folder / "machine" / LIMITS).unlink()  # or the limits of the user's own shell would be judged
            for shared in self.dir.glob("*.conf"):
                if shared.name == "plugstack.conf":
                    (folder / shared.name).write_text(shared.read_text().replace(str(self.dir), str(folder)))
                else:
                    (folder / shared.name).symlink_to(shared)

    def _slurmd_command(self, name: str) -> list[str]:
        return ["env", f"SLURM_CONF={self.dir}/{name}/slurm.conf", *super()._slurmd_command(name)]
