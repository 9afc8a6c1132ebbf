"""The common ways to start eight ranks, each in an unchanged batch script. The README gives the counts."""

import pytest

from harness.cluster import slurm_release
from harness.probe import batch, count_beside_their_gpu

JOB = "-C gpupod --gres=gpu:a100:8"
INHERITS_C = slurm_release() >= (23, 11)
CONTAINER = "unshare --user --map-root-user --pid --fork --root=/opt/bare-image"

# The job's options, its script, and the count with Slurm alone on 22.05 and on 26.05.
SHAPES = {
    "a task for each GPU": ("--ntasks-per-node=8", "srun probe ranks", 0, 0),
    "-c1": ("--ntasks-per-node=8 -c1", f"srun {'' if INHERITS_C else '-c1'} probe ranks", 1, 1),
    "--ntasks-per-socket": ("--ntasks-per-node=8", "srun --ntasks-per-socket=4 probe ranks", 0, 0),
    "--ntasks-per-core": ("--ntasks-per-node=8", "srun --ntasks-per-core=1 probe ranks", 1, 1),
    "torchrun": ("-n1", "srun like-torchrun 8 worker ranks", 0, 0),
    "torchrun under -c8": ("-n1 -c8", "srun -c8 like-torchrun 8 worker ranks", 0, 0),
    "torchrun in a container": ("-n1", f"srun {CONTAINER} like-torchrun 8 worker >ranks", 0, 0),
    "DeepSpeed": ("-n1", "SIZE=LOCAL_SIZE like-torchrun 8 worker ranks", 0, 0),
    "mpirun": ("--ntasks-per-node=8", "mpirun worker ranks", 2, 2),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_every_rank_is_beside_its_gpu(guest, shape):
    options, script, *_ = SHAPES[shape]
    found, said = batch(guest, f"{JOB} {options}", f"export WORKER_CPUS=2\n{script}")
    assert (count_beside_their_gpu(found), said) == (8, [])
    assert [len(task.cpus) for task in found] == [2] * 8


@pytest.mark.parametrize("shape", SHAPES)
def test_with_slurm_alone_few_are(guest, shape):
    options, script, *counts = SHAPES[shape]
    found, _ = batch(guest, f"{JOB} {options} --gpupod=off", script)
    assert count_beside_their_gpu(found) == counts[INHERITS_C]
