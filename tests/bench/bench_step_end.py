"""What the comparison at its end and the history add to a short step, on a generated DGX H100."""

import statistics
import tempfile
from pathlib import Path

from harness.bench import STEP, generated_h100, program, report, run
from harness.paths import PREFIX


def compare_step_end(step_work):
    """Three sides take turns: a step that is not watched, one that is, and one that also goes into the history."""
    library = PREFIX / "lib/slurm/gpupod_step.so"
    with tempfile.TemporaryDirectory() as folder:
        history = Path(folder, "history")
        Path(folder, "gpupod.conf").write_text(f"[node]\nhistory = {history}\n")
        env = STEP | {"SLURMD_NODENAME": "pod1"}
        sides = [("unwatched", env), ("watched", env), ("watched", env | {"SLURM_CONF": f"{folder}/slurm.conf"})]
        times = [[float(run([step_work, mode, library], env)) for mode, env in sides] for _ in range(200)]
        lines = history.read_text().splitlines()
    assert len(lines) == len(times)
    unwatched, watched, recorded = (statistics.median(each) * 1e3 for each in zip(*times))
    report("a short step's hooks", "ms", watched=watched, unwatched=unwatched)
    report("a short step's hooks", "ms", with_history=recorded, unwatched=unwatched)
    compared = sum('"rails":[' in line for line in lines)
    print(f"{compared} of {len(lines)} steps compared their counters; a line has {len(lines[-1])} bytes")


with generated_h100():
    compare_step_end(program("step_work"))
