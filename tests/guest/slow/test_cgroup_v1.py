"""A guest of its own, whose Slurm uses cgroup v1."""

import pytest

from harness.cluster import slurm_release
from harness.guest_cluster import Site
from harness.probe import batch, count_beside_their_gpu

NODE = "-C gpupod --gres=gpu:8 -n8"


@pytest.fixture(scope="module")
def old_guest(open_cluster):
    if slurm_release() > (22, 5):
        pytest.skip("cgroup v1 is set up only for the kernel and Slurm of Debian 12")
    with open_cluster("guest/v1") as cluster:
        yield cluster.start(Site(cgroup_version=1))[0]
        cluster.settle()


def test_a_step_keeps_slurms_cores_and_the_note_says_what_to_change(old_guest):
    found, (note,) = batch(old_guest, NODE, "srun -c1 probe ranks")
    assert sorted(cpu for task in found for cpu in task.cpus) == [0, 1, 2, 3, 8, 9, 10, 11]
    assert "no core beside the GPU of 4 of its 8 tasks; drop -c" in note


@pytest.mark.parametrize("step", ["", "srun -n1"])
def test_workers_are_followed(old_guest, step):
    found, said = batch(old_guest, NODE, f"WORKER_CPUS=2 {step} like-torchrun 8 worker ranks")
    assert (count_beside_their_gpu(found), said) == (8, [])
    old_guest.run("! pgrep -x gpupod-follow")
