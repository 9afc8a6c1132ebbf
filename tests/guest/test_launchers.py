"""Ranks that a launcher starts out of Slurm's sight, and real Open MPI."""

import pytest

from harness.guest import GPUS, USER
from harness.probe import ALL_RAILS, assert_one_task_beside_each_gpu, messages, tasks

WHOLE_NODE = "-C gpupod --gres=gpu:8"
COLLECT = "cat ranks && rm ranks"

# Shared memory alone, and no spinning: the guest's 16 CPUs take turns on one thread.
OPEN_MPI = "export OMPI_MCA_{pml=ob1,btl=self\\,vader,osc=sm,coll=basic\\,libnbc,mpi_yield_when_idle=1}"


@pytest.fixture(scope="module")
def programs(session_cluster, compile_program):
    mpi_probe = compile_program("mpi_probe", compiler="mpicc")
    session_cluster.start()[0].put({"/usr/local/bin/mpi_probe": mpi_probe})


def assert_mpi_ran_beside_the_gpus(result):
    assert result.stdout.count("the ranks sum to 28") == 8
    assert_one_task_beside_each_gpu(tasks(result.stdout))
    assert messages(result.stdout + result.stderr) == []


def test_a_lone_task_keeps_everything_and_exec_places_its_workers(programs, guest):
    """pytorch/pytorch#115305"""
    workers = "like-torchrun 8 gpupod exec probe ranks"
    result = guest.run(f"srun {WHOLE_NODE} -n1 sh -c 'probe >launcher; {workers}'; {COLLECT}", user=USER)
    (launcher,) = tasks(guest.run("cat launcher", user=USER).stdout)
    assert (launcher.cpus, launcher.minors) == (set(range(16)), set(range(8)))
    assert launcher.env["GPUPOD_GPUS"] == ",".join(GPUS)
    assert launcher.env["UCX_NET_DEVICES"] == ALL_RAILS.lstrip("=") + ",front0"
    assert_one_task_beside_each_gpu(tasks(result.stdout))
    assert messages(result.stderr) == []


def test_open_mpi_as_eight_ranks_under_srun(programs, guest):
    if "pmix" not in guest.run("srun --mpi=list 2>&1").stdout:
        pytest.skip("this build of Slurm has no PMIx plugin")
    command = f"{OPEN_MPI}; srun {WHOLE_NODE} -n8 --mpi=pmix mpi_probe ranks; {COLLECT}"
    assert_mpi_ran_beside_the_gpus(guest.run(command, user=USER, seconds=600))


def test_open_mpi_under_mpirun_with_exec(programs, guest):
    script = "mpirun --bind-to none gpupod exec mpi_probe ranks"
    command = f"{OPEN_MPI}; sbatch -Q --wait -o out {WHOLE_NODE} -n8 --wrap='{script}'; cat out; {COLLECT}"
    assert_mpi_ran_beside_the_gpus(guest.run(command, user=USER, seconds=600))


def test_mpiruns_daemon_on_another_node_is_unbound_and_exec_places_its_ranks(guests):
    script = "mpirun --bind-to none gpupod exec probe ranks"
    guests[0].run(f"sbatch --wait {WHOLE_NODE} -N2 --ntasks-per-node=8 --wrap='{script}'", user=USER, seconds=600)
    for guest in guests:
        assert_one_task_beside_each_gpu(tasks(guest.run(COLLECT, user=USER).stdout))
