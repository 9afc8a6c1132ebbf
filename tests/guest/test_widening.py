"""Which cores a step may use, when Slurm has given it fewer than its job's."""

import re

import pytest

from harness.guest import USER
from harness.guest_cluster import Site
from harness.probe import assert_one_task_beside_each_gpu, batch, count_beside_their_gpu, srun

NODE = "-C gpupod --gres=gpu:8 -n8"
UNCONFINED = Site(constrain_cores=False, constrain_devices=False)


def cpus_of(found):
    return set().union(*(task.cpus for task in found))


def test_steps_with_some_of_the_gpus_keep_slurms_cores(guest):
    def halves(options):
        step = f"srun {options} -n4 -c1 --gres=gpu:4"
        return batch(guest, NODE, f"{step} probe ranks")[0]

    found = halves("")
    assert cpus_of(found) == cpus_of(halves("--gpupod=off")) and len(cpus_of(found)) == 4


@pytest.mark.parametrize("given", ["--cpu-bind=sockets", "--cpu_bind sockets"])
def test_a_binding_that_is_given_stays_beside_an_option_that_implies_one(guest, given):
    found, _ = srun(guest, f"{NODE} --ntasks-per-socket=4 {given}")
    assert {len(task.cpus) for task in found} == {8}


@pytest.mark.parametrize("option", ["--hint=compute_bound --cpu-bind=quiet", "-B 2:8"])
def test_a_binding_that_is_only_implied_gives_way(guest, option):
    assert_one_task_beside_each_gpu(srun(guest, option, f"salloc -Q {NODE}")[0])


def test_a_step_that_names_no_gpu_and_can_open_none_is_left_alone(guest):
    found, said = batch(guest, "--exclusive -n8", "srun probe ranks")
    assert said == [] and [(task.minors, task.env.get("GPUPOD_GPUS")) for task in found] == [(set(), None)] * 8


@pytest.mark.parametrize("site", [Site(), UNCONFINED], ids=["confined", "unconfined"])
def test_a_step_gets_its_jobs_cores_and_never_another_jobs(cluster, site):
    (guest,) = cluster.start(site)
    other = re.search(r"allocation (\d+)", guest.run("salloc --no-shell -c4", user=USER).stderr)[1]
    try:
        (theirs,), _ = srun(guest, f"--jobid={other} -c4")
        found, _ = batch(guest, "--gres=gpu:8 -n12", "srun -n4 -c2 probe ranks")
        workers, _ = batch(guest, "--gres=gpu:8 -n12", "WORKER_CPUS=1,2 srun -n1 --cpu-bind=none like-torchrun 8 worker ranks")
    finally:
        guest.run(f"scancel {other}")
    assert cpus_of(found) == cpus_of(workers) == set(range(16)) - theirs.cpus
    assert min(len(task.cpus) for task in found) >= 2 and sum(len(task.cpus) for task in found) == 12


def test_without_confinement_steps_are_widened_and_those_that_name_no_gpu_placed(cluster):
    (guest,) = cluster.start(UNCONFINED)
    for options, step in [(NODE, "-c1"), ("--exclusive -n8", "")]:
        found, said = batch(guest, options, f"srun {step} probe ranks")
        assert (count_beside_their_gpu(found), said) == (8, [])
