"""A guest of its own, with two threads to a core: CPUs 2n and 2n+1 are the one core of NUMA node n."""

import pytest

from harness.guest import GPU_NUMA_NODES, USER
from harness.guest_cluster import Site
from harness.probe import tasks

AS_IT_IS = "Sockets=2 CoresPerSocket=4 ThreadsPerCore=2"
THREADS_AS_CORES = "CPUs=16"
CORES_AS_CPUS = f"CPUs=8 {AS_IT_IS}"


@pytest.fixture(scope="module")
def masks(open_cluster):
    """Runs a command that ends in the probe, and returns each task's CPUs."""

    def run(command, layout=AS_IT_IS):
        # No cpuset, which would trim a wrong mask.
        (guest,) = cluster.start(Site(layout=layout, constrain_cores=False))
        return [task.cpus for task in tasks(guest.run(command, user=USER).stdout)]

    with open_cluster("guest/threads", threads_per_core=2) as cluster:
        yield run
        cluster.settle()


def assert_a_core_each_and_one_beside_each_pair_of_gpus(found, threads):
    cores = [{cpu // 2 for cpu in mask} for mask in found]
    assert [len(mask) for mask in found] == [threads] * 8
    assert sorted(core for held in cores for core in held) == list(range(8))
    for rank in range(0, 8, 2):
        assert {GPU_NUMA_NODES[rank]} in cores[rank : rank + 2]
    assert [min(held) // 4 for held in cores] == [0] * 4 + [1] * 4


def test_tasks_get_whole_cores(masks):
    assert_a_core_each_and_one_beside_each_pair_of_gpus(masks("srun -n8 -c2 --gres=gpu:8 probe"), threads=2)


@pytest.mark.parametrize(
    "command",
    [
        "srun -n8 --gres=gpu:8 --hint=nomultithread probe",
        "srun -n8 -c1 --gres=gpu:8 --hint=nomultithread probe",
        "sbatch -Q --wait -o out -n8 --gres=gpu:8 --hint=nomultithread --wrap='srun probe' && cat out",
        "sbatch -Q --wait -o out -n8 --gres=gpu:8 --hint=nomultithread --wrap='srun -c1 probe' && cat out",
        "salloc -Q --exclusive -n8 --gres=gpu:8 srun --hint=nomultithread probe",
    ],
)
def test_nomultithread_gives_one_thread_of_each_core(masks, command):
    assert_a_core_each_and_one_beside_each_pair_of_gpus(masks(command), threads=1)


@pytest.mark.parametrize("layout", [AS_IT_IS, THREADS_AS_CORES, CORES_AS_CPUS])
def test_a_job_on_part_of_the_node_gets_just_the_cpus_that_slurm_gave_it(masks, layout):
    beside_another_job = "salloc -Q -c3 env -i PATH=$PATH SLURM_CONF=$SLURM_CONF"
    step = f"{beside_another_job} srun -n2 -c2 --gres=gpu:2"
    alone = set().union(*masks(f"{step} --gpupod=off probe", layout))
    first, second = masks(f"{step} probe", layout)
    assert 0 not in alone
    assert (first | second, first & second) == (alone, set())
    shell = f"{beside_another_job} SLURM_CPU_BIND_LIST=0xffff sbatch -Q --wait -o out -c4 --gres=gpu:2"
    (own,) = masks(f"{shell} --wrap='probe; like-torchrun 2 worker >workers' && cat out", layout)
    first, second = masks("cat workers", layout)
    assert first | second <= own and not first & second
