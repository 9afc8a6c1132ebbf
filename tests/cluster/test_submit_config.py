"""job_submit_gpupod.so as slurmctld loads it: its configuration, audit mode, and life in the daemon."""

import dataclasses
import itertools
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from cluster.submit_support import POD, POWER_SAVING, accepted, gpus_held, pod_conf, refused, sbatch, start_site
from harness.cluster import USER
from harness.daemon import wait_for

PARTIAL = "-C gpupod -N2 --gres=gpu:4"


@pytest.fixture
def start_pod(start_cluster):
    def start(nodes=POD, **how):
        return start_site(start_cluster, [nodes], partitions={"gpu": "Nodes=ALL Default=YES"}, **how)

    return start


def test_exports_only_entry_points_and_loads_no_topology_library(prefix, start_pod):
    symbols = subprocess.check_output(["nm", "-Dj", "--defined-only", prefix / "lib/slurm/job_submit_gpupod.so"])
    assert symbols.decode().split() == "fini init job_modify job_submit plugin_name plugin_type plugin_version".split()

    def libraries(cluster):
        maps = Path(f"/proc/{cluster.daemons['slurmctld'].pid}/maps").read_text()
        return set(re.findall(r"/(job_submit_gpupod|libhwloc|libibverbs)\.so", maps))

    assert libraries(start_pod()) - libraries(start_pod(gpupod_conf=None)) == {"job_submit_gpupod"}


def test_an_edit_is_picked_up_and_a_bad_one_is_not(start_pod):
    cluster = start_pod()
    refused(cluster, PARTIAL)
    cluster.write("gpupod.conf", pod_conf(partial_nodes="complete"))
    assert gpus_held(cluster, accepted(cluster, PARTIAL)[0]) == ([8, 8], [])

    for text, cause in [
        (pod_conf(partial_node="warn"), "gpupod.conf:7: unknown key 'partial_node'; did you mean 'partial_nodes'?"),
        (pod_conf(nodes="pod[4-1]"), "'pod[4-1]' is not a host list"),
        ("", "no [pod NAME] section"),
        (None, "gpupod.conf: No such file"),
    ]:
        cluster.cancel_all()
        (cluster.dir / "gpupod.conf").unlink()
        if text is not None:
            cluster.write("gpupod.conf", text)
        for _ in range(2):
            assert gpus_held(cluster, accepted(cluster, PARTIAL)[0]) == ([8, 8], [])
        assert cluster.log().count(cause) == 1


@pytest.mark.parametrize("text", [None, "[pod gpupod]\nnodes = pod[1-4]\n"])
def test_without_a_good_configuration_only_jobs_without_gpus_run(start_pod, text):
    cluster = start_pod(gpupod_conf=text, job_submit=True)
    assert "NO USABLE CONFIGURATION" in cluster.log()
    assert "gpupod.conf" in refused(cluster, "--gres=gpu:1")
    refused(cluster, "-n2 --ntasks-per-gpu=1")
    assert cluster.batch("-N2", "echo ran") == "ran\n"

    cluster.write("gpupod.conf", pod_conf())
    assert gpus_held(cluster, accepted(cluster, "--gres=gpu:1")[0]) == ([1], [])


def test_audit_logs_one_line_a_job_and_changes_nothing(start_pod):
    cluster = start_pod(gpupod_conf=pod_conf("mode = audit"))
    for options in f"{PARTIAL} -J 'a\"\nb%s'", "-p gpu -G16 -J routed", "-J plain":
        job, notes = accepted(cluster, f"--hold {options}")
        assert notes == "" and cluster.job(job)["Features"] == ("gpupod" if "-C" in options else "(null)")
    assert re.findall(r"gpupod: audit: (.*)", cluster.log()) == [
        f"action=reject uid={USER.pw_uid} rules=R5 pod=gpupod changes=- "
        'asked="4 GPUs per node on 2 nodes" partition="" constraint="gpupod" name="a??b%s"',
        f"action=change uid={USER.pw_uid} rules=R4,R7,R9 pod=gpupod changes=constraint,nodes,gpus,exclusive "
        'asked="16 GPUs in all" partition="gpu" constraint="" name="routed"',
        f'action=accept uid={USER.pw_uid} rules=R1 pod=- changes=- '
        'asked="no GPUs" partition="" constraint="" name="plain"',
    ]


def test_exempt_users_pass_and_root_does_not(start_pod, ordinary_user):
    cluster = start_pod(gpupod_conf=pod_conf(f"exempt_users = departed, {USER.pw_name}"))
    assert gpus_held(cluster, accepted(cluster, PARTIAL)[0]) == ([4, 4], [])
    refused(cluster, PARTIAL, admin=True)
    assert "no such user: departed" in cluster.log()


def test_the_rules_hold_for_cloud_nodes_that_are_powered_down(start_pod):
    cloud = dataclasses.replace(POD, slurmd=False, settings="State=CLOUD")
    cluster = start_pod(cloud, slurm_conf=POWER_SAVING, gpupod_conf=pod_conf(nic_gres="nic", nics_per_node=8))
    refused(cluster, PARTIAL)
    refused(cluster, "-N2 --gres=gpu:4")
    job, _ = accepted(cluster, "-G16")
    assert gpus_held(cluster, job) == ([8, 8], [])
    fields = cluster.job(job)
    assert fields["JobState"] == "CONFIGURING" and fields["TresPerNode"].endswith("nic:8")


def test_no_job_is_lost_or_let_through_while_the_file_is_half_written(start_pod):
    cluster = start_pod()
    text = pod_conf()
    # Cut anywhere before its last required key, the file is incomplete.
    cuts = range(0, text.index("cpus_per_node"), 7)
    for cut in cuts:
        (cluster.dir / "gpupod.conf").write_text(text[:cut])
        assert "rule R5" in refused(cluster, PARTIAL)
        accepted(cluster, "--hold -G16")
    assert cluster.run("squeue -h -o %D,%f", check=True).stdout.split() == ["2,gpupod"] * len(cuts)
    cluster.check_daemons()


def test_reconfigure_and_edits_under_load(start_pod):
    cluster = start_pod()

    def submit(_):
        return sbatch(cluster, "--hold -G16"), sbatch(cluster, f"--hold {PARTIAL}")

    with ThreadPoolExecutor(4) as pool:
        submissions = [pool.submit(submit, number) for number in range(60)]
        for exclusive, submission in zip(itertools.cycle(["no", "yes"]), submissions[::12]):
            submission.result()
            cluster.write("gpupod.conf", pod_conf(exclusive=exclusive))
            cluster.run("scontrol reconfigure", admin=True, check=True)
    whole, partial = zip(*(submission.result() for submission in submissions))

    # A reconfiguring slurmctld drops the odd connection, with or without the plugin.
    jobs = {result.stdout.strip() for result in whole if result.returncode == 0}
    assert len(jobs) > 45 and all(result.returncode for result in partial)
    assert not any("gpupod: " in result.stderr for result in whole if result.returncode)
    queue = dict(line.split(",", 1) for line in cluster.run("squeue -h -o %A,%D,%f,%b", check=True).stdout.split())
    assert jobs <= queue.keys() and all(re.fullmatch("2,gpupod,gres.gpu:8", job) for job in queue.values())
    wait_for(lambda: set(cluster.node_states().values()) == {"idle"}, "the nodes to be idle")
