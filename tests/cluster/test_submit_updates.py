"""R10 on a real slurmctld: what an ordinary user's `scontrol update` can and cannot do to a job."""

import re

import pytest

from cluster.submit_support import accepted, gpus_held, pod_conf, sbatch, start_site
from harness.cluster import USER, slurm_release
from harness.daemon import wait_for

pytestmark = pytest.mark.skipif(
    slurm_release() not in [(22, 5), (24, 11), (26, 5)], reason="on this release an update is judged without its job"
)

ONE_NODE = "-C gpupod -N1 --gres=gpu:2"
WHOLE = "-C gpupod -N2 --gres=gpu:8"
GROW = "NumNodes=2-2"


@pytest.fixture(scope="module")
def site(start_module_cluster, ordinary_user):
    return start_site(start_module_cluster)


@pytest.fixture
def cluster(site):
    site.configure(pod_conf())
    yield site
    site.cancel_all()
    site.check_daemons()


def updated(cluster, options, changes, **how):
    """Makes the changes, between which stands ';'. Returns the last one's result, and the GPUs held once released."""
    job, _ = accepted(cluster, f"--hold {options}")
    for change in changes.split(";"):
        result = cluster.run(f"scontrol update JobId={job} {change}", **how)
    cluster.run(f"scontrol release {job}", check=True)
    return result, gpus_held(cluster, job)


@pytest.mark.parametrize(
    "options, change, held",
    [
        (ONE_NODE, GROW, ([2], [])),
        ("-C gpupod --gres=gpu:2", "NumTasks=600", ([2], [])),
        ("-C gpupod --gres=gpu:2", "NumCPUs=600", ([2], [])),
        (WHOLE, "Gres=gpu:4", ([8, 8], [])),
        ("-C gpupod -n2 --ntasks-per-gpu=2", GROW, ([1], [])),
        ("-N2 --gres=gpu:a100:2", "ExcNodeList=", ([], [2, 2])),
        ("-N2 --gres=gpu:a100:2", "ExcNodeList=pod[1-2],pod1,pod2", ([], [2, 2])),
        ("-N2 --gres=gpu:2 -p other", "Partition=gpu", ([], [2, 2])),
        ("-N2 --gres=gpu:2 -C small", "Features=", ([], [2, 2])),
        ("-N2 --gres=gpu:2 -C small", "Prefer=gpupod", ([], [2, 2])),
        ("-N2 -p podonly", "Gres=gpu:2", ([0, 0], [])),
        # Slurm would apply the first part, fail, and never reach the GPUs.
        (f"{ONE_NODE} -t5", f"{GROW} Gres=gpu:8 TimeMin=10", ([2], [])),
        ("-N2 --gres=gpu:2 -p other", "NumCPUs=2-4; Partition=podonly Gres=gpu:8 MinCPUsNode=8", ([], [2, 2])),
        ("-N2 --gres=gpu:2 -p other", "Partition=podonly Gres=gpu:8 Features=absent", ([], [2, 2])),
    ],
)
def test_an_update_cannot_split_a_pod_node(cluster, options, change, held):
    logged = cluster.log().count("rules=R10")
    result, now_held = updated(cluster, options, change)
    assert result.returncode != 0 and now_held == held
    assert cluster.log().count("rules=R10") == logged + 1
    assert "rule R10" in result.stdout + result.stderr or slurm_release() < (23, 2)


@pytest.mark.parametrize(
    "options, change, held",
    [
        (f"{ONE_NODE} -t10", "TimeLimit=5 JobName=x Comment=y Nice=5 MinMemoryNode=500 CPUsPerTask=2", ([2], [])),
        ("-p podonly -N1", "NumTasks=8", ([0], [])),
        ("-p podonly -C ib -N2", "Features=", ([0, 0], [])),
        (f"{ONE_NODE} -p podonly", "Features=", ([2], [])),
        (ONE_NODE, "Gres=gpu:3", ([3], [])),
        (WHOLE, "ExcNodeList=pod2", ([8, 8], [])),
        (WHOLE, "NumNodes=3-3", ([8, 8, 8], [])),
        ("-C gpupod --gres=gpu:8", "NumNodes=3", ([8, 8, 8], [])),
        (WHOLE, "NumNodes=1-1", ([8], [])),
        (WHOLE, "NumNodes=1-1 Gres=gpu:2", ([8], [])),
        (f"{ONE_NODE} -t10", f"{GROW} Gres=gpu:8 TimeLimit=5", ([8, 8], [])),
        ("-N2 --gres=gpu:2 -p other", "Partition=podonly Gres=gpu:8 Features=gpupod", ([8, 8], [])),
        ("--gres=gpu:2 -p other", "Partition=podonly", ([2], [])),
        ("-N1 --gres=gpu:2", f"Partition=other {GROW}", ([], [2, 2])),
        ("-N1 --gres=gpu:a100:2", f"ExcNodeList=pod[1-4] {GROW}", ([], [2, 2])),
        ("-N2 --gres=gpu:a100:2", "NumNodes=3-3", ([], [2, 2, 2])),
    ],
)
def test_an_update_that_can_split_nothing_passes(cluster, options, change, held):
    result, now_held = updated(cluster, options, change)
    assert (result.returncode, now_held) == (0, held), result.stderr


@pytest.mark.parametrize(
    "options, hiding", [(ONE_NODE, "Gres=nic:1"), (ONE_NODE, "Gres=gpu:0"), (ONE_NODE, "Gres="), ("-C gpupod -n2 --gpus-per-task=1", "TresPerTask=")]
)
def test_an_update_cannot_hide_a_jobs_gpus_from_the_next(cluster, options, hiding):
    inside, _ = updated(cluster, options, f"{hiding}; {GROW}")[1]
    assert len(inside) == 1 or not any(inside)


def test_a_component_of_one_node_is_still_part_of_a_larger_job(cluster):
    job, _ = accepted(cluster, "--hold -C gpupod -N1 --gres=gpu:8 : -C gpupod -N1 --gres=gpu:8")
    assert cluster.run(f"scontrol update JobId={job}+1 Gres=gpu:2").returncode != 0
    cluster.run(f"scontrol release {job}", check=True)
    assert gpus_held(cluster, f"{job}+1") == ([8], [])


@pytest.mark.parametrize("mode, gpus", [("enforce", 8), ("audit", 2)])
@pytest.mark.parametrize("change", ["NumNodes=2", "NodeList=pod[1-2]"])
def test_a_running_job_can_shrink_even_if_it_came_before_the_rules(cluster, mode, gpus, change):
    cluster.configure(pod_conf(f"mode = {mode}"))
    job, _ = accepted(cluster, f"-C gpupod -x pod4 -N3 --gres=gpu:{gpus}")
    cluster.allocation(job)
    cluster.configure(pod_conf())
    assert "denied" not in cluster.run(f"scontrol update JobId={job} {change}").stderr
    assert gpus_held(cluster, job) == ([gpus] * 2, [])


@pytest.mark.parametrize(
    "setting, admin",
    [
        ("", True),
        ("updates = allow", False),
        (f"exempt_users = {USER.pw_uid}", False),
        (f"exempt_groups = {USER.pw_gid}", False),
        ("mode = audit", False),
    ],
)
def test_to_whom_r10_does_not_apply(cluster, setting, admin):
    cluster.configure(pod_conf(setting))
    assert updated(cluster, ONE_NODE, GROW, admin=admin)[1] == ([2, 2], [])


def test_seeing_the_job_leaves_slurmctlds_memory_sound(start_cluster, ordinary_user):
    """The copy of a job comes from a private function of Slurm's, whose own destructor does not fit it."""
    valgrind = ["valgrind", "--leak-check=full", "--num-callers=30", "--log-file=valgrind.%p"]
    cluster = start_site(start_cluster, wrappers={"slurmctld": valgrind})
    # Slurm 22.05 leaks each submission's preference, so this is one that gpupod does not replace.
    kinds = ["", "--export=NONE", "--array=0-3", "--prefer=gpupod&ib --comment=x -w pod1 -x pod2", ": -N1 --gres=gpu:8"]
    jobs = [sbatch(cluster, f"--hold {ONE_NODE} {kind}".replace("gpu:2 :", "gpu:8 :"), check=True).stdout.strip() for kind in kinds]
    jobs[-1] = str(int(jobs[-1]) + 1)  # the second component
    cluster.spawn(f"salloc --hold {ONE_NODE} -J interactive true")
    jobs.append(wait_for(lambda: cluster.run("squeue -h -n interactive -o %A").stdout.strip(), "salloc's job"))
    for job in jobs:
        assert cluster.run(f"scontrol update JobId={job} {GROW} Gres=gpu:2").returncode != 0
        cluster.run(f"scontrol update JobId={job} Gres=gpu:8,nic:1")
    assert cluster.log().count("rules=R10") >= len(jobs)
    cluster.stop_controller()

    reports = "".join(path.read_text() for path in cluster.dir.glob("valgrind.*"))
    assert "HEAP SUMMARY" in reports
    ours = [report for report in re.split(r"==\d+== \n", reports) if re.search(r"\bgp_|job_submit_gpupod", report)]
    # Threads that are still running when slurmctld exits hold their stacks.
    faults = [report for report in ours if "possibly lost" not in report]
    assert not faults, "".join(faults)
