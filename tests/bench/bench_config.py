"""Whether reading gpupod.conf grows linearly: 2,000 node names on one line, and ten times as many."""

import re
import subprocess
import tempfile
from pathlib import Path

from harness.bench import instructions, report
from harness.paths import PREFIX

POD = "[pod gpupod]\npartitions = gpu\ngpu_type = a100\ngpus_per_node = 8\ncpus_per_node = 256\nnodes = "


def peak_heap(command, folder):
    log = folder / "massif"
    subprocess.run(["valgrind", "--tool=massif", f"--massif-out-file={log}", *command], check=True, capture_output=True)
    # The command forks for hwloc; the parent, which read the file, ends last and so writes the log.
    return max(map(int, re.findall(r"mem_heap_B=(\d+)", log.read_text())))


def measure(names, folder):
    config = folder / "gpupod.conf"
    config.write_text(POD + ", ".join(f"node{number:05}" for number in range(names)) + "\n")
    command = [PREFIX / "bin/gpupod", "topo", "--config", config]
    return instructions(command, "--toggle-collect=gp_config_load"), peak_heap(command, folder)


with tempfile.TemporaryDirectory() as name:
    usual, tenfold = (measure(names, Path(name)) for names in (2_000, 20_000))
report("reading gpupod.conf", "instructions", tenfold=tenfold[0], usual=usual[0])
report("peak heap", "bytes", tenfold=tenfold[1], usual=usual[1])
