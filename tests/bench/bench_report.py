"""gpupod report on a million lines against grep, and its peak memory there against that on a tenth."""

import subprocess
import tempfile
from pathlib import Path

from harness.bench import report, side_by_side
from harness.history import encode, line
from harness.paths import PREFIX

NODES = 100
JOB = 100_500


def add_jobs(folder, jobs):
    """Each job has a step on every node."""
    for number in range(NODES):
        template = encode(line(f"pod{number}", job=0)).replace(b'"job":0', b'"job":%d')
        with (folder / f"pod{number}.jsonl").open("ab") as file:
            file.writelines(template % job for job in jobs)


def peak_kb(command):
    """A child of Python's would start with Python's own peak."""
    program = command[0].parents[1] / "libexec/gpupod/gpupod-report"
    with tempfile.NamedTemporaryFile("r") as log:
        massif = ["valgrind", "--tool=massif", "--pages-as-heap=yes", f"--massif-out-file={log.name}"]
        subprocess.run([*massif, program, *command[2:]], check=True, capture_output=True)
        return max(int(row.split("=")[1]) for row in log if row.startswith("mem_heap_B=")) / 1000


def run(command, wanted):
    assert wanted in subprocess.run(command, check=True, capture_output=True).stdout


with tempfile.TemporaryDirectory() as name:
    folder = Path(name)
    ours = [PREFIX / "bin/gpupod", "report", str(JOB), "--history", f"{folder}/%n.jsonl"]
    add_jobs(folder, range(100_000, 101_000))
    tenth_kb = peak_kb(ours)
    add_jobs(folder, range(101_000, 110_000))
    grep = ["grep", "-F", f'"job":{JOB},', *folder.iterdir()]
    times = side_by_side(5, lambda: run(ours, b"on 100 nodes"), lambda: run(grep, b"pod99"))
    size = sum(path.stat().st_size for path in folder.iterdir())
    report(f"a million lines ({size / 1e9:.1f} GB)", "s", report=times[0], grep=times[1])
    report("peak of mapped memory", "kB", million=peak_kb(ours), tenth=tenth_kb)
