"""What the health checks add to a step of two whole nodes, once NVML's answers are cached."""

import os
import statistics
import sys
import tempfile
from pathlib import Path

from harness import machines
from harness.bench import program, report
from harness.faults import Capture
from harness.live import live_node
from harness.paths import PREFIX

STEP = [
    "SLURM_CONF=/nonexistent/slurm.conf",
    "SLURM_GPUS_ON_NODE=8",
    "SLURM_STEP_GPUS=0,1,2,3,4,5,6,7",
    "CUDA_VISIBLE_DEVICES=0,1,2,3,4,5,6,7",
    "SLURM_JOB_NUM_NODES=2",
]
ROUNDS = 60
# Entering the namespace takes longer than what is measured, so the rounds run inside it.
TAKE_TURNS = f'for _ in $(seq {ROUNDS}); do GPUPOD_CHECK=warn "$@"; GPUPOD_CHECK=off "$@"; done'


def compare(name: str, step_work: Path, with_file: bool = False) -> None:
    command = [step_work, "plugin", PREFIX / "lib/slurm/gpupod_step.so"]
    with tempfile.TemporaryDirectory() as folder:
        with live_node(Capture(machines.build(name), Path(folder))) as node:
            (file := node.libraries / "topo.xml").write_text(machines.build("azure-ndv5").files["opt/microsoft/ndv5/topo.xml"])
            result = node.run(*STEP, *[f"NCCL_TOPO_FILE={file}"] * with_file, "sh", "-ec", TAKE_TURNS, "sh", *command)
            assert result.returncode == 0 and node.nvml_starts() >= 1, result.stderr
    times = [float(line) * 1e3 for line in result.stdout.split()]
    on, off = statistics.median(times[0::2]), statistics.median(times[1::2])
    name += ", with a topology file" * with_file
    report(f"work per step on {name} (the checks add {on - off:.2f} ms)", "ms", checked=on, unchecked=off)


if os.geteuid() != 0:
    sys.exit("checks: only root can stand a generated machine in for this one")
for machine in ("dgx-a100", "dgx-h100", "oci-h100"):
    compare(machine, program("step_work"))
compare("oci-h100", program("step_work"), with_file=True)
