"""The masks and memory policies that the kernel really gives to tasks, under confined cores and devices."""

import contextlib
import re

import pytest

from harness.guest import GPU_NUMA_NODES, GPUS, USER
from harness.guest_cluster import Site
from harness.probe import ALL_RAILS, assert_one_task_beside_each_gpu, gpu_of, srun, tasks

WHOLE_NODE = [
    "-C gpupod --gres=gpu:a100:8 --ntasks-per-node=8",
    "-n8 -c2 --gres=gpu:8",
    "-n8 -c2 --gpus-per-task=1",
]
ALL_CPUS = set(range(16))
LOCAL_CORES = [{cpu} for cpu in (6, 7, 2, 3, 14, 15, 10, 11)]
SHUFFLED = Site(minors=(5, 2, 7, 0, 3, 6, 1, 4))


def beside_their_gpu(found):
    return sum(node in task.numa_nodes for task, node in zip(found, GPU_NUMA_NODES, strict=True))


@contextlib.contextmanager
def other_job(guest, options):
    """Holds an allocation for the length of the block, and gives its id."""
    granted = guest.run(f"salloc --no-shell {options}", user=USER).stderr
    job = re.search(r"Granted job allocation (\d+)", granted)[1]
    try:
        yield job
    finally:
        guest.run(f"scancel {job}")


@pytest.mark.parametrize("options", WHOLE_NODE[:2])
def test_each_task_is_beside_its_gpu_and_on_its_nic(guest, options):
    """openucx/ucx#11680 and open-mpi/ompi#11357."""
    found, said = srun(guest, options)
    assert_one_task_beside_each_gpu(found)
    assert said == []
    for task in found:
        assert task.minors == set(range(8))
        assert task.env["CUDA_VISIBLE_DEVICES"] == "0,1,2,3,4,5,6,7"
        assert task.env["NCCL_IB_HCA"] == ALL_RAILS


def test_the_plugin_finds_the_gpu_that_each_task_calls_0(guest):
    """Lightning-AI/pytorch-lightning#16828"""
    found = sorted(srun(guest, WHOLE_NODE[2])[0], key=gpu_of)
    assert_one_task_beside_each_gpu(found)
    assert [task.minors for task in found] == [{minor} for minor in range(8)]
    assert {task.env["CUDA_VISIBLE_DEVICES"] for task in found} == {"0"}


def test_switched_off_it_leaves_no_trace(guest):
    """LLNL/mpibind#24"""
    found, _ = srun(guest, WHOLE_NODE[1], "GPUPOD=off")
    assert beside_their_gpu(found) < 8
    for task in found:
        assert task.memory == ("default", set())
        assert not [name for name in task.env if name.startswith(("GPUPOD_", "NCCL_", "UCX_", "NVSHMEM_"))]


def test_with_one_core_each_tasks_are_on_the_right_socket(guest):
    found, said = srun(guest, "-n8 -c1 --gres=gpu:8")
    assert sorted(cpu for task in found for cpu in task.cpus) == [0, 1, 2, 3, 8, 9, 10, 11]
    assert [task.sockets for task in found] == [{0}] * 4 + [{1}] * 4
    assert beside_their_gpu(found) == 4
    assert len(said) == 1 and "no core beside the GPU of 4 of its 8 tasks" in said[0]


def test_sruns_own_exclusive_leaves_the_step_few_cores_and_the_note_says_so(guest):
    _, (note,) = srun(guest, "-n4 --gres=gpu:4 --exclusive")
    assert "--exclusive from srun" in note


def test_local_binding_lends_no_cores(guest):
    found, _ = srun(guest, f"{WHOLE_NODE[0]} --gpupod-bind=local")
    assert [task.cpus for task in found] == LOCAL_CORES


def test_an_explicit_cpu_bind_wins(guest):
    found, _ = srun(guest, "-n8 -c2 --gres=gpu:8 --cpu-bind=map_cpu:0,1,2,3,4,5,6,7")
    assert [task.cpus for task in found] == [{cpu} for cpu in range(8)]
    assert [task.env["UCX_NET_DEVICES"] for task in found] == [f"mlx5_{i}:1,front0" for i in range(8)]


def test_an_explicit_mem_bind_wins(guest):
    found, _ = srun(guest, "-n8 -c2 --gres=gpu:8 --mem-bind=map_mem:0")
    assert [task.memory for task in found] == [("bind", {0})] * 8
    assert beside_their_gpu(found) == 8


def test_the_batch_shell_is_unbound_and_its_step_is_placed(guest):
    script = "probe >shell; srun probe >step"
    guest.run(f"sbatch --wait {WHOLE_NODE[0]} --wrap='{script}'", user=USER)
    (shell,) = tasks(guest.run("cat shell", user=USER).stdout)
    assert (shell.cpus, shell.memory) == (ALL_CPUS, ("default", set()))
    assert shell.env["NCCL_IB_HCA"].count("mlx5_") == 8
    assert_one_task_beside_each_gpu(tasks(guest.run("cat step", user=USER).stdout))


def test_two_jobs_share_the_node(guest):
    half = "-n4 -c2 --gres=gpu:4 --gres-flags=enforce-binding"
    with other_job(guest, half) as job:
        second, _ = srun(guest, half)
        first, _ = srun(guest, f"--jobid={job} -n4 -c2 --gres=gpu:4")
    assert_one_task_beside_each_gpu(sorted(first + second, key=gpu_of))
    for task in first + second:
        assert gpu_of(task) in task.minors and len(task.minors) == 4


def test_a_plain_srun_gets_the_cores_that_the_job_asked_for(guest):
    """Lightning-AI/pytorch-lightning#18650. Slurm 22.05 alone gives each task one core."""
    result = guest.run("salloc -Q -n2 -c4 --gres=gpu:2 srun probe", user=USER)
    assert [len(task.cpus) for task in tasks(result.stdout)] == [4, 4]


def test_a_job_with_no_core_near_a_gpu_stays_on_its_own_cores(guest):
    """rapidsai/dask-cuda#1381"""
    with other_job(guest, "-c8 -m block:block"):
        found, said = srun(guest, "-n5 --gres=gpu:5 --gres-flags=disable-binding")
    assert [task.sockets for task in found] == [{1}] * 5
    assert gpu_of(found[0]) < 4
    assert len(said) == 1 and "no core beside the GPU" in said[0]


def test_memory_that_the_cpuset_excludes_is_not_preferred(guest):
    """sgl-project/sglang#27368"""
    mems = "/sys/fs/cgroup/system.slice/cpuset.mems"
    with guest.changed(f"echo 0-2,4-7 >{mems}", f"echo 0-7 >{mems}"):
        found, said = srun(guest, "-n8 -c2 --gres=gpu:8")
    assert beside_their_gpu(found) == 8
    assert [task.memory[1] for task in found] == [set(), set(), {1}, {1}, {7}, {7}, {5}, {5}]
    assert len(said) == 2 and all("outside cpuset.mems" in line for line in said)


def test_a_step_that_exports_nothing_is_placed(guest):
    """OSC/ondemand#4612"""
    found, _ = srun(guest, "-n8 -c2 --gres=gpu:8 --export=NONE")
    assert_one_task_beside_each_gpu(found)


@pytest.mark.parametrize("options", WHOLE_NODE[:2])
def test_shuffled_minors_change_nothing_where_all_gpus_are_visible(cluster, options):
    (guest,) = cluster.start(SHUFFLED)
    assert_one_task_beside_each_gpu(srun(guest, options)[0])


@pytest.mark.parametrize("options", [WHOLE_NODE[2], "-n8 -c2 --gres=gpu:8 --gpu-bind=map_gpu:7,6,5,4,3,2,1,0"])
def test_with_shuffled_minors_a_task_follows_the_gpu_that_it_may_open(cluster, options):
    (guest,) = cluster.start(SHUFFLED)
    found, _ = srun(guest, options)
    assert [task.minors for task in found] == [{SHUFFLED.minors[gpu_of(task)]} for task in found]
    assert [gpu_of(task) for task in found] != list(range(8))
    assert_one_task_beside_each_gpu(sorted(found, key=gpu_of))


def test_with_shuffled_minors_part_of_a_node_is_known_by_address(cluster):
    (guest,) = cluster.start(SHUFFLED)
    found, _ = srun(guest, "-n3 --gres=gpu:3")
    held = sorted(SHUFFLED.minors.index(minor) for minor in found[0].minors)
    assert [task.env["GPUPOD_GPUS"] for task in found] == [GPUS[gpu] for gpu in held]


def test_numa_node_as_socket_gives_every_gpu_a_core_under_srun_c(cluster):
    (guest,) = cluster.start(Site(numa_node_as_socket=True))
    found, said = srun(guest, "-n8 -c1 --gres=gpu:8")
    assert ([task.cpus for task in found], said) == (LOCAL_CORES, [])

    # In a job that holds more, this is also the warning of one core for each task.
    found, (note,) = srun(guest, "-c1 -n4 --gres=gpu:4", f"salloc -Q {WHOLE_NODE[0]}")
    assert [len(task.cpus) for task in found] == [1] * 4
    assert "each task has one core" in note and "srun -c" in note
