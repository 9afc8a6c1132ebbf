"""What `./run demo` runs once it has built the project."""

import re
import subprocess
import sys
from pathlib import Path

from harness.paths import SOURCE


def demo(*arguments, typed=""):
    command = [sys.executable, SOURCE / "demo/demo.py", *arguments]
    return subprocess.run(command, input=typed, capture_output=True, text=True, timeout=300, start_new_session=True)


def test_it_shows_a_refusal_sixteen_placed_tasks_and_a_dead_rail_and_keeps_the_cluster_until_exit(prefix):
    result = demo("--keep", typed="sinfo -h -o 'left up: %N'\nexit\n")
    assert result.returncode == 0, result.stderr
    assert "replayed" in result.stdout and "Batch job submission failed" in result.stdout
    assert len(re.findall(r"^pod[12] +\d +0000:\S+ +\d +\S+ +mlx5_\d:1$", result.stdout, re.M)) == 16
    ending = ["pod2 drng gpupod: mlx5_9: ", "gpupod: pod2: rdma-port: mlx5_9: during the step", "pod2 idle\n", "Faults:\n  pod2: fail rdma-port mlx5_9"]
    assert re.search(".*".join(ending), result.stdout, re.S), result.stdout
    assert "left up: pod[1-2]" in result.stdout
    assert not Path(re.search(r"files are in (\S+)\.", result.stdout).group(1)).exists()


def test_it_shows_trays_of_four_gpus(prefix):
    result = demo("nvl72")
    assert result.returncode == 0, result.stderr
    assert "-N2 -G4" in result.stdout and "--gres=gpu:gb200:4" in result.stdout
    rails = re.findall(r"^pod[12] +\d +00[01][89]:01:00.0 +[01] +\S+ +mlx5_(\d):1$", result.stdout, re.M)
    assert "".join(rails) == "0145" * 2


def test_an_unknown_profile_is_answered_with_the_known_ones():
    result = demo("aws")
    assert result.returncode == 2 and "aws-efa" in result.stderr
