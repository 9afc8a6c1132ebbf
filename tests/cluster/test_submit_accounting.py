"""A site with slurmdbd: its operators, and the limits that no snapshot shows."""

import json

import pytest

from cluster.submit_support import accepted, gpus_held, start_site
from harness.cluster import USER
from harness.daemon import wait_for


@pytest.fixture(scope="module")
def cluster(start_module_cluster, ordinary_user):
    cluster = start_site(start_module_cluster, accounting="limits")
    for command in "add account lab", f"add user {USER.pw_name} account=lab":
        cluster.run(f"sacctmgr -i {command}", admin=True, check=True)
    wait_for(lambda: cluster.run("sbatch --test-only --wrap=true").returncode == 0, "slurmctld to hear of the user")
    return cluster


def test_an_operator_passes_r10(cluster):
    job, _ = accepted(cluster, "--hold -C gpupod -N1 --gres=gpu:2")
    grow = f"scontrol update JobId={job} NumNodes=2-2"
    assert cluster.run(grow).returncode != 0
    cluster.run(f"sacctmgr -i modify user {USER.pw_name} set AdminLevel=Operator", admin=True, check=True)
    wait_for(lambda: cluster.run(grow).returncode == 0, "slurmctld to hear of the operator")
    cluster.run(f"scontrol release {job}", check=True)
    assert gpus_held(cluster, job) == ([2, 2], [])


@pytest.mark.parametrize("exclusive, warned", [("yes", ["accounting-limits"]), ("no", [])])
def test_check_warns_of_enforced_limits_with_exclusive(cluster, exclusive, warned):
    conf = cluster.write("other.conf", f"[pod gpupod]\nexclusive = {exclusive}\n")
    report = json.loads(cluster.run(f"gpupod config check --json --config {conf}", check=True).stdout)
    assert [item["id"] for item in report["findings"] if item["status"] == "warn"] == warned
