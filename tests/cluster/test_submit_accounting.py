"""A site with slurmdbd: its operators, and the limits that no snapshot shows."""

import json

import pytest

from cluster.submit_support import gpus_held, start_site
from harness.daemon import wait_for

# Slurm 26.05 keeps the name of the tests' usual user, nobody, for itself.
USER = "daemon"


def as_user(cluster, command):
    return cluster.run(f"setpriv --reuid={USER} --regid={USER} --clear-groups {command}", admin=True)


@pytest.fixture(scope="module")
def cluster(start_module_cluster, ordinary_user):
    cluster = start_site(start_module_cluster, accounting="limits")
    for command in "add account lab", f"add user {USER} account=lab":
        cluster.run(f"sacctmgr -i {command}", admin=True, check=True)
    wait_for(lambda: as_user(cluster, "sbatch --test-only --wrap=true").returncode == 0, "slurmctld to hear of the user")
    return cluster


def test_an_operator_passes_r10(cluster):
    options = "--hold -C gpupod -N1 --gres=gpu:2 --chdir=/ --output=/dev/null"
    job = as_user(cluster, f"sbatch --parsable {options} --wrap='sleep 600'").stdout.strip()
    grow = f"scontrol update JobId={job} NumNodes=2-2"
    assert as_user(cluster, grow).returncode != 0 and "rules=R10" in cluster.log()
    cluster.run(f"sacctmgr -i modify user {USER} set AdminLevel=Operator", admin=True, check=True)
    wait_for(lambda: as_user(cluster, grow).returncode == 0, "slurmctld to hear of the operator")
    as_user(cluster, f"scontrol release {job}")
    assert gpus_held(cluster, job) == ([2, 2], [])


@pytest.mark.parametrize("exclusive, warned", [("yes", ["accounting-limits"]), ("no", [])])
def test_check_warns_of_enforced_limits_with_exclusive(cluster, exclusive, warned):
    conf = cluster.write("other.conf", f"[pod gpupod]\nexclusive = {exclusive}\n")
    report = json.loads(cluster.run(f"gpupod config check --json --config {conf}", check=True).stdout)
    assert [item["id"] for item in report["findings"] if item["status"] == "warn"] == warned
