"""Workers that a launcher starts, placed from outside, and the processes that must be left alone."""

import re

import pytest

from harness.guest import GPUS, USER
from harness.guest_cluster import Site, restart_slurmd
from harness.probe import batch, count_beside_their_gpu, messages, tasks

NODE = "-C gpupod --gres=gpu:8"
ALL_CPUS = set(range(16))
SHARES = [{4, 6}, {5, 7}, {0, 2}, {1, 3}, {12, 14}, {13, 15}, {8, 10}, {9, 11}]
FOLLOWERS = "pgrep -x gpupod-follow"


def masks(guest, script, options="-n1"):
    found, said = batch(guest, f"{NODE} {options}", script)
    assert said == []
    return [task.cpus for task in found]


def test_two_launchers_on_different_gpus_do_not_collide(guest):
    script = r"""export WORKER_CPUS=2
    start() { CUDA_VISIBLE_DEVICES=$2 like-torchrun 4 sh -c "TEST_RANK=$1\$LOCAL_RANK exec worker ranks"; }
    start 1 7,0,2,5 & start 2 1,3,4,6; wait $!"""
    found, _ = batch(guest, NODE, script)
    assert count_beside_their_gpu(found, [7, 0, 2, 5, 1, 3, 4, 6]) == 8


def test_a_wrapper_may_give_each_worker_its_own_gpu(guest):
    wrapper = "sh -c 'CUDA_VISIBLE_DEVICES=$((7 - LOCAL_RANK)) worker ranks; true'"
    assert masks(guest, f"WORKER_CPUS=2 srun like-torchrun 8 {wrapper}") == SHARES[::-1]


def test_fewer_workers_than_gpus_use_the_first_and_are_placed_again_after_a_restart(guest):
    script = "like-torchrun 2 worker /dev/null; like-torchrun 4 worker ranks"
    assert masks(guest, f"WORKER_CPUS=2,4 srun sh -c '{script}'") == SHARES[:4]


def test_launchers_in_two_tasks_keep_to_their_own_gpus(guest):
    wrapper = "sh -c 'TEST_RANK=$SLURM_LOCALID$LOCAL_RANK exec worker ranks'"
    assert masks(guest, f"WORKER_CPUS=2 srun --gpupod-map=cyclic like-torchrun 4 {wrapper}", "-n2") == SHARES


def test_lightning_is_its_own_first_worker(guest):
    assert masks(guest, "WORKER_CPUS=2 srun like-lightning") == SHARES[:4]


def test_rank_0_counts_without_a_size_once_another_rank_has_started(guest):
    script = "for rank in 0 1; do LOCAL_RANK=$rank WORKER_CPUS=2 worker ranks & done; wait"
    assert masks(guest, script) == SHARES[:2]


def test_threads_and_children_that_are_there_already_go_along(guest):
    script = f"""kill -STOP $({FOLLOWERS}); WORKER_CPUS=2 like-torchrun 8 worker ranks &
    until [ $(pgrep -cx worker) = 16 ]; do sleep 0.2; done; kill -CONT $({FOLLOWERS}); wait $!"""
    assert masks(guest, script) == SHARES


def test_numactl_can_still_choose_any_cpu_and_its_choice_stays(guest):
    wrapper = "timeout 99 bash -c 'sleep 0.5; numactl -C $((15 - LOCAL_RANK)) worker ranks'"
    assert masks(guest, f"srun like-torchrun 8 {wrapper}") == [{15 - rank} for rank in range(8)]


def python_script(guest, body):
    guest.put({"/tmp/script.py": f"#!/usr/bin/python3 -IS\nimport os, subprocess, time\ntime.sleep(0.5)\n{body}\n"})
    return "/tmp/script.py"


def test_so_can_numactl_under_a_python_wrapper(guest):
    wrapper = python_script(guest, "os.execvp('numactl', ['numactl', '-C', '15', 'probe', 'ranks'])")
    assert masks(guest, f"like-torchrun 2 {wrapper}") == [{15}, {15}]


def test_the_children_of_a_worker_that_frees_itself_are_free(guest):
    frees = "while len(os.sched_getaffinity(0)) == 16: time.sleep(0.1)\nos.sched_setaffinity(0, range(16))"
    worker = python_script(guest, f"{frees}\nsubprocess.run(['worker', 'ranks'])")
    assert masks(guest, f"like-torchrun 2 {worker}") == [ALL_CPUS] * 2


def test_a_launcher_that_was_given_a_rank_does_not_hold_its_workers_back(guest):
    launcher = python_script(guest, "subprocess.run(['like-torchrun', '8', 'worker', 'ranks'])")
    ranked = f"LOCAL_RANK=$SLURM_LOCALID LOCAL_WORLD_SIZE=$SLURM_GPUS_ON_NODE {launcher}"
    assert masks(guest, f"WORKER_CPUS=2 srun sh -c '{ranked}'") == SHARES


def test_what_is_no_worker_or_has_been_bound_is_left_alone(guest):
    worker = "LOCAL_WORLD_SIZE=8 LOCAL_RANK=3"
    cases = [
        (f"{worker} WORKER_BINDS=15", {15}),
        (f"{worker} taskset -c 8-15", set(range(8, 16))),
        (f"{worker} GPUPOD=off", ALL_CPUS),
        (f"{worker} GPUPOD_BIND=none", ALL_CPUS),
        (f"{worker} gpupod exec --bind none", ALL_CPUS),
        (f"{worker} CUDA_VISIBLE_DEVICES=", ALL_CPUS),
        (f"{worker} CUDA_VISIBLE_DEVICES=9,{'1' * 5000}", ALL_CPUS),
        ("LOCAL_WORLD_SIZE=1 LOCAL_RANK=0", ALL_CPUS),
        ("LOCAL_WORLD_SIZE=8 LOCAL_RANK=8", ALL_CPUS),
        ("LOCAL_WORLD_SIZE=99999999999999999999 LOCAL_RANK=1", ALL_CPUS),
        ("LOCAL_RANK=-1", ALL_CPUS),
        ("LOCAL_RANK=0", ALL_CPUS),
        # As this one starts last, all the others have been looked at when it is placed.
        (f"{worker} WORKER_CPUS=2", SHARES[3]),
    ]
    # Each has a shell of its own for a launcher, so that none vouches for another.
    lines = [f"(TEST_RANK={rank} {prefix} worker ranks; true) &" for rank, (prefix, _) in enumerate(cases)]
    assert masks(guest, "\n".join([*lines, "wait"])) == [mask for _, mask in cases]


def test_a_rank_that_the_task_inherited_or_copied_is_no_workers(guest):
    assert masks(guest, "LOCAL_RANK=3 LOCAL_WORLD_SIZE=8 srun worker ranks") == [ALL_CPUS]
    copy = "sh -c 'LOCAL_RANK=$SLURM_LOCALID LOCAL_WORLD_SIZE=$SLURM_NTASKS worker ranks'"
    assert masks(guest, f"srun --gpupod-map=cyclic {copy}", "-n2") == [set(range(8)), set(range(8, 16))]
    assert masks(guest, f"srun {copy}", "-n8") == SHARES


def test_a_process_of_the_same_user_outside_the_job_is_left_alone(guest):
    job = f"salloc -Q {NODE} srun sh -c 'touch up; until [ -s ranks ]; do sleep 0.2; done'"
    command = f"rm -f up ranks; {job} & until [ -e up ]; do sleep 0.2; done; like-torchrun 2 worker >both; cp both ranks; wait"
    assert [task.cpus for task in tasks(guest.run(f"{command}; cat ranks; rm ranks", user=USER).stdout)] == [ALL_CPUS] * 2


@pytest.mark.parametrize(
    "options, wanted",
    [
        ("-np 1 worker", [ALL_CPUS]),
        ("-np 1 like-torchrun 8 worker", SHARES),
        ("-np 8 --bind-to none worker", SHARES),
        ("-np 8 gpupod exec worker", SHARES),
        ("-np 3 --bind-to core --map-by core worker", [{0}, {1}, {2}]),
        ("-np 2 taskset -c 0 worker", [{0}, {0}]),
    ],
)
def test_open_mpis_binding_gives_way_unless_the_user_chose_it(guest, options, wanted):
    assert masks(guest, f"WORKER_CPUS={len(wanted[0])} mpirun {options} ranks", "-n8") == wanted


def test_open_mpi_keeps_the_binding_of_a_parameter_file_and_of_ranks_that_crowd_one_gpu(guest):
    file = "mkdir -p .openmpi; printf '%s=core\\n' hwloc_base_binding_policy rmaps_base_mapping_policy >.openmpi/mca-params.conf"
    assert masks(guest, f"{file}; mpirun -np 3 worker ranks; rm -r .openmpi", "-n8") == [{0}, {1}, {2}]
    assert masks(guest, "CUDA_VISIBLE_DEVICES=0 mpirun -np 3 --bind-to none worker ranks", "-n8") == [ALL_CPUS] * 3


def test_fewer_ranks_than_gpus_get_one_note_whose_option_works(guest):
    script = "mpirun -np 4 sh -c 'LOCAL_RANK=$OMPI_COMM_WORLD_LOCAL_RANK exec worker ranks'"
    found, (note,) = batch(guest, f"{NODE} -n8", f"WORKER_CPUS=4 {script}")
    assert [task.cpus for task in found] == [SHARES[i] | SHARES[i + 1] for i in range(0, 8, 2)]
    assert masks(guest, f"WORKER_CPUS=2 {script}", f"-n8 {note.split()[-1]}") == SHARES[:4]


def test_open_mpi_on_two_nodes(guests):
    script = "WORKER_CPUS=2 mpirun worker placed; mpirun --bind-to core --map-by core worker bound"
    assert batch(guests[0], f"{NODE} -N2 --ntasks-per-node=8", script)[1] == []
    for guest in guests:
        assert [task.cpus for task in tasks(guest.run("cat placed; rm placed", user=USER).stdout)] == SHARES
        assert [task.cpus for task in tasks(guest.run("cat bound; rm bound", user=USER).stdout)] == [{cpu} for cpu in range(8)]


def test_verbose_lists_each_worker_once(guest):
    _, said = batch(guest, NODE, "WORKER_CPUS=2 srun --gpupod-verbose like-torchrun 8 sh -c 'sleep 0.3; worker'")
    listed = sorted(re.findall(r"worker (\d): GPU (\S+), CPUs (\d+),(\d+)", "\n".join(said)))
    assert listed == [(str(rank), GPUS[rank], *map(str, sorted(SHARES[rank]))) for rank in range(8)]


def test_the_follower_is_the_users_keeps_its_memory_to_itself_sleeps_and_ends_with_the_step(guest):
    script = f"""#!/bin/bash
    cd /proc/$({FOLLOWERS}); grep -E '^(Uid|Gid|CapPrm)' status; cat environ
    exec 3<> <(:)
    for twice in 1 2; do read -t 2 -u 3; mapfile -t lines <status; echo "${{lines[-2]}}"; done"""
    guest.put({"/tmp/look": script})
    result = guest.run(f"srun {NODE} /tmp/look", user=USER)
    user, group, capabilities, *switches = [line.split()[1:] for line in result.stdout.splitlines()]
    assert (user, group, int(capabilities[0], 16)) == (["1000"] * 4, ["1000"] * 4, 0)
    assert "environ: Permission denied" in result.stderr
    assert switches[0] == switches[1]
    guest.run(f"! {FOLLOWERS}")


@pytest.mark.parametrize("step", ["--output=/no/such/%t true", "sh -c 'kill -9 $(pgrep -x gpupod-follow)'"])
def test_a_step_that_fails_to_start_or_kills_its_follower_leaves_the_node_as_it_was(cluster, guest, step):
    guest.run(f"srun {NODE} {step}", user=USER, check=False, seconds=50)
    cluster.settle()
    guest.run(f"! {FOLLOWERS}")


@pytest.mark.parametrize("option", ["--gpupod-bind=none", "--cpu-bind=mask_cpu:0xffff"])
def test_options_turn_it_off(guest, option):
    assert masks(guest, f"srun {option} like-torchrun 2 worker ranks") == [ALL_CPUS] * 2


def test_the_site_can_turn_off_following_and_widening(cluster):
    (guest,) = cluster.start(Site(gpupod_conf="[node]\nfollow_workers = no\nwiden_steps = No"))
    assert masks(guest, "like-torchrun 2 worker ranks") == [ALL_CPUS] * 2
    found, (note,) = batch(guest, f"{NODE} -n8 -c1", "srun -c1 probe ranks")
    assert sorted(cpu for task in found for cpu in task.cpus) == [0, 1, 2, 3, 8, 9, 10, 11]
    assert "no core beside the GPU of 4 of its 8 tasks; drop -c" in note

    advice = "".join(re.findall("`(.*)`", note))
    assert masks(guest, f"{advice}\nsrun probe ranks", "-n8 -c1") == SHARES


def test_where_the_kernel_does_not_report_processes_one_line_names_exec(guest, compile_program):
    guest.put({"/usr/local/bin/no_connector": compile_program("no_connector")})
    with guest.changed(restart_slurmd("no_connector"), restart_slurmd("")):
        found, (note,) = batch(guest, NODE, "srun like-torchrun 2 worker ranks; srun true")
        quiet = messages(guest.run(f"srun {NODE} -n8 true", user=USER).stderr)
    assert "`gpupod exec`" in note and quiet == []
    assert [task.cpus for task in found] == [ALL_CPUS] * 2


def test_an_interactive_shells_workers_are_placed(cluster):
    settings = ["LaunchParameters=use_interactive_step", 'InteractiveStepOptions="--interactive --preserve-env bash"']
    (guest,) = cluster.start(Site(slurm_conf=settings))
    result = guest.run(f"echo 'WORKER_CPUS=2 like-torchrun 8 worker' | salloc -Q {NODE}", user=USER)
    assert [task.cpus for task in tasks(result.stdout)] == SHARES
