"""R10 on a real slurmctld: what an ordinary user's `scontrol update` can and cannot do to a held job."""

import pytest

from cluster.submit_support import accepted, gpus_held, pod_conf, start_site
from harness.cluster import USER, slurm_release

ONE_NODE = "-C gpupod -N1 --gres=gpu:2"
GROW = "NumNodes=2-2"


@pytest.fixture(scope="module")
def site(start_module_cluster, ordinary_user):
    return start_site(start_module_cluster)


@pytest.fixture
def cluster(site):
    site.configure(pod_conf())
    yield site
    site.cancel_all()


def updated(cluster, options, change, **how):
    """Returns scontrol's result, and the GPUs that the job holds once released."""
    job, _ = accepted(cluster, f"--hold {options}")
    result = cluster.run(f"scontrol update JobId={job} {change}", **how)
    cluster.run(f"scontrol release {job}", check=True)
    return result, gpus_held(cluster, job)


@pytest.mark.parametrize(
    "options, change, held",
    [
        (ONE_NODE, GROW, ([2], [])),
        (ONE_NODE, "NumTasks=600", ([2], [])),
        (ONE_NODE, "ReqNodeList=pod[1-2]", ([2], [])),
        (ONE_NODE, "Features=", ([2], [])),
        (ONE_NODE, "Prefer=small", ([2], [])),
        ("-C gpupod -N2 --gres=gpu:8", "Gres=gpu:4", ([8, 8], [])),
        ("-C gpupod -G16", "TresPerJob=gpu:12", ([8, 8], [])),
        ("-N2 --gres=gpu:a100:2", "ExcNodeList=", ([], [2, 2])),
        ("-N2 --gres=gpu:2 -p other", "Partition=gpu", ([], [2, 2])),
        # Slurm would set the node count, fail on the time limit, and never reach the GPUs.
        (f"{ONE_NODE} -t5", f"{GROW} Gres=gpu:8 TimeMin=10", ([2], [])),
    ],
)
def test_an_update_cannot_undo_the_rules(cluster, options, change, held):
    logged = cluster.log().count("rules=R10")
    result, now_held = updated(cluster, options, change)
    assert result.returncode != 0 and now_held == held
    assert cluster.log().count("rules=R10") == logged + 1
    assert "rule R10" in result.stdout + result.stderr or slurm_release() < (23, 2)


@pytest.mark.parametrize(
    "options, change, held",
    [
        (f"{ONE_NODE} -t10", "TimeLimit=5 JobName=x Comment=y Nice=5 MinMemoryNode=500 CPUsPerTask=2", ([2], [])),
        ("-C gpupod -N2 --gres=gpu:8", "NumNodes=1-1", ([8], [])),
        (ONE_NODE, f"{GROW} Gres=gpu:8", ([8, 8], [])),
        ("-N2 --gres=gpu:2 -p other", "Partition=podonly Gres=gpu:8 Features=gpupod", ([8, 8], [])),
        ("-N1 --gres=gpu:2", f"Partition=other {GROW}", ([], [2, 2])),
        ("-N1 --gres=gpu:a100:2", f"ExcNodeList=pod[1-4] {GROW}", ([], [2, 2])),
    ],
)
def test_an_update_that_shows_itself_safe_passes(cluster, options, change, held):
    result, now_held = updated(cluster, options, change)
    assert (result.returncode, now_held) == (0, held), result.stderr


@pytest.mark.parametrize(
    "setting, admin",
    [("", True), ("updates = allow", False), (f"exempt_users = {USER.pw_name}", False), ("mode = audit", False)],
)
def test_whom_r10_passes_by(cluster, setting, admin):
    cluster.configure(pod_conf(setting))
    assert updated(cluster, ONE_NODE, GROW, admin=admin)[1] == ([2, 2], [])
