"""gpupod's children and a step's real cgroups. `guest` checks after each test that it is not drained."""

from pathlib import Path

import pytest

from harness import stalling_mount
from harness.guest import GPUS, USER
from harness.probe import gpu_of, srun

ASKERS = "/tmp/askers"
OUTSIDE_ANY_JOB = "0::/"


@pytest.fixture
def stalled(guest):
    """Makes a context manager in which a path hangs for good, even for a process that is killed."""
    guest.put({"/tmp/stalling_mount.py": Path(stalling_mount.__file__)})

    def stall(path):
        return guest.changed(
            f"setsid /tmp/stalling_mount.py {path} {ASKERS} &>/tmp/mount.log </dev/null & echo $! >/tmp/mount.pid\n"
            f"until [ -e {ASKERS} ]; do sleep 0.1; done",
            f"read -r pid </tmp/mount.pid; kill $pid; tail -s 0.1 --pid=$pid -f /dev/null; rm -f {ASKERS} /run/gpupod/stalls",
        )

    return stall


def assert_one_child_is_stuck_outside_the_job(guest, cluster):
    (asker,) = guest.run(f"cut -d' ' -f1 {ASKERS}").stdout.split()
    cluster.settle()
    assert guest.run(f"cat /proc/{asker}/cgroup; cut -d' ' -f3 /proc/{asker}/stat").stdout.split() == [OUTSIDE_ANY_JOB, "D"]


def test_a_device_cgroup_hides_other_jobs_gpus_from_slurmstepd_too(guest):
    """So a child that stayed there would get an answer about one job's GPUs."""
    script = """
        srun --gres=gpu:2 sh -c 'echo $PPID >/tmp/stepd; until [ -e /tmp/seen ]; do sleep 0.2; done' &
        until [ -s /tmp/stepd ]; do sleep 0.2; done
        group=/sys/fs/cgroup$(cut -d: -f3 /proc/$(cat /tmp/stepd)/cgroup)
        (echo 0 >$group/cgroup.procs; echo $group; for gpu in /dev/nvidia?; do ! [ -r $gpu ] || echo $gpu; done)
        touch /tmp/seen; wait; rm /tmp/stepd /tmp/seen
    """
    group, *openable = guest.run(script).stdout.split()
    assert "/job_" in group and len(openable) == 2, (group, openable)


def test_nvml_is_asked_from_outside_the_job(guest, nvml):
    # It is too slow to be asked again as this short step ends.
    with nvml("NONE", f'-DLOG="{ASKERS}"', "-DSTART_MS=1500"):
        srun(guest, "--gres=gpu:2")
        assert guest.run(f"cat {ASKERS}; rm {ASKERS}").stdout.split() == [OUTSIDE_ANY_JOB]


def test_a_gpu_that_hangs_leaves_other_steps_placed_and_the_node_up(guest, cluster, stalled):
    with stalled(f"/proc/driver/nvidia/gpus/{GPUS[7]}/information"):
        for _ in range(2):
            found, said = srun(guest, "-n2 -c4 --gres=gpu:2 --gpupod-check=fail --gpupod-bind=none")
            assert said == [] and [{gpu_of(task) for task in found}] * 2 == [task.minors for task in found]
        assert_one_child_is_stuck_outside_the_job(guest, cluster)


def test_a_home_that_hangs_leaves_the_step_placed_and_the_node_up(guest, cluster, stalled):
    guest.run("mkdir -p /tmp/home")
    with stalled("/tmp/home"):
        for _ in range(2):
            found, (line,) = srun(guest, "-n8 -c2 --gres=gpu:8", "HOME=/tmp/home")
            assert "did not answer" in line and [gpu_of(task) for task in found] == list(range(8))
        assert_one_child_is_stuck_outside_the_job(guest, cluster)


@pytest.mark.parametrize("option", ["--gpupod=on", "--gpupod=off"])
def test_a_child_of_exec_that_is_stuck_leaves_the_node_up(guest, cluster, stalled, option):
    guest.run("mkdir -p /tmp/home")
    with stalled("/tmp/home"):
        worker = "env HOME=/tmp/home GPUPOD=on LOCAL_RANK=5 gpupod exec printenv GPUPOD_GPUS"
        assert guest.run(f"srun --gres=gpu:8 {option} {worker}", user=USER).stdout.split() == [GPUS[5]]
        assert_one_child_is_stuck_outside_the_job(guest, cluster)


WAIT_UNTIL_STUCK = f"until [ -s {ASKERS} ]; do sleep 0.1; done"
STUCK_WORKER = "env HOME=/tmp/home LOCAL_RANK=0 gpupod exec sleep 600"


@pytest.mark.parametrize(
    "script",
    [
        f"HOME=/tmp/home srun --gres=gpu:1 sleep 600 & {WAIT_UNTIL_STUCK}; scancel --signal=KILL --me; wait",
        f"HOME=/tmp/home srun --gres=gpu:1 sleep 600 & {WAIT_UNTIL_STUCK}; scancel --me; wait",
        f"srun --gres=gpu:1 {STUCK_WORKER} & {WAIT_UNTIL_STUCK}; kill $(cut -d' ' -f1 {ASKERS}); scancel --me; wait",
        f"srun --gres=gpu:1 sh -c '{STUCK_WORKER} & {WAIT_UNTIL_STUCK}'",
    ],
    ids=["killed", "cancelled", "sigterm-reaches-the-child-first", "exec-outlives-its-task"],
)
def test_a_step_that_ends_while_it_waits_for_a_home_leaves_the_node_up(guest, cluster, stalled, script):
    guest.run("mkdir -p /tmp/home")
    with stalled("/tmp/home"):
        guest.run(script, user=USER)
        assert_one_child_is_stuck_outside_the_job(guest, cluster)
