"""Real torchrun, accelerate and Lightning, judged by the kernel's masks. `./run test-launchers` runs these."""

import json
import subprocess
from pathlib import Path

import pytest

from harness.conda import conda_prefix
from harness.guest import GPU_NUMA_NODES, USER

FOLDER = "/srv/training"
TORCHRUN = "torchrun --nproc-per-node=8"


@pytest.fixture(scope="module")
def pytorch():
    return conda_prefix("pytorch", "pytorch=*=cpu_generic*", "accelerate", "lightning")


@pytest.fixture
def train(pytorch, shared_conda, guest):
    """Runs a line as a whole node's batch script. Returns each worker's CPUs, in order of LOCAL_RANK."""

    def run(line, options="", attempt=0):
        script = f"#!/bin/bash\nPATH={pytorch}/bin:$PATH\n{line}\n"
        guest.put({f"{FOLDER}/job": script, f"{FOLDER}/worker.py": Path(__file__).with_name("worker.py")})
        guest.run(f"rm -rf {FOLDER}/masks; install -d -o {USER} {FOLDER} {FOLDER}/masks")
        job = f"sbatch -Q --wait -o out -C gpupod --gres=gpu:8 {options} job"
        guest.run(f"cd {FOLDER}; {job}; status=$?; cat out; exit $status", user=USER, seconds=900)
        workers = [json.loads(line) for line in guest.run(f"cat {FOLDER}/masks/{attempt}.*").stdout.splitlines()]
        assert all(mask == threads[0] for threads in workers for mask in threads), str(workers)
        return [set(threads[0]) for threads in workers]

    return run


def placed(workers):
    """Whether each worker has cores of its own on its GPU's socket, with one on its GPU's NUMA node."""
    return [
        node in {cpu // 2 for cpu in cpus}
        and {cpu // 8 for cpu in cpus} == {node // 4}
        and all(cpus.isdisjoint(other) for other in workers if other is not cpus)
        for cpus, node in zip(workers, GPU_NUMA_NODES)
    ]


@pytest.mark.parametrize("step", ["srun -n1", "srun -n1 -c8", ""], ids=["task", "task with -c8", "batch shell"])
def test_torchrun(train, step):
    workers = train(f"{step} {TORCHRUN} worker.py")
    assert placed(workers) == [True] * 8, str(workers)


def test_switched_off_no_worker_of_torchrun_is_placed(train):
    workers = train(f"srun -n1 {TORCHRUN} worker.py", "--gpupod=off")
    assert placed(workers) == [False] * 8, str(workers)


def test_torchrun_after_an_elastic_restart(train):
    workers = train(f"srun -n1 {TORCHRUN} --max-restarts=1 worker.py --fail-once", attempt=1)
    assert placed(workers) == [True] * 8, str(workers)


def test_accelerate(train):
    workers = train("srun -n1 accelerate launch --multi_gpu --num_processes=8 worker.py")
    assert placed(workers) == [True] * 8, str(workers)


def test_lightning_whose_first_worker_starts_the_others(train):
    """Lightning starts its own workers only where SLURM_NTASKS is not set."""
    workers = train("python worker.py --lightning")
    assert placed(workers) == [True] * 3, str(workers)


@pytest.fixture(scope="module")
def apptainer():
    return conda_prefix("apptainer")


@pytest.fixture
def in_container(apptainer, pytorch, guest, tmp_path):
    """The start of a command in a container with its own variables and /tmp, and none of gpupod's files."""
    root, image = tmp_path / "root", tmp_path / "image.sif"
    for folder in ("etc", "usr/bin", "usr/lib", "usr/lib64"):
        (root / folder).mkdir(parents=True)
    for link in ("bin", "lib", "lib64"):
        (root / link).symlink_to(f"usr/{link}")
    for file in ("passwd", "group"):
        (root / "etc" / file).touch()
    environment = {"PATH": f"{apptainer}/bin:/usr/bin", "HOME": str(tmp_path)}
    subprocess.run([apptainer / "bin/apptainer", "-q", "build", image, root], env=environment, check=True)
    guest.put({"/opt/pytorch.sif": image})
    files = f"--contain --bind /usr,/etc/hosts,{pytorch},{FOLDER} --pwd {FOLDER}"
    variables = f"--cleanenv --env PREPEND_PATH={pytorch}/bin"
    return f"env PATH={apptainer}/bin:/usr/bin apptainer exec {files} {variables} /opt/pytorch.sif"


def test_torchrun_inside_apptainer(in_container, train):
    workers = train(f"srun -n1 {in_container} {TORCHRUN} worker.py")
    assert placed(workers) == [True] * 8, str(workers)
