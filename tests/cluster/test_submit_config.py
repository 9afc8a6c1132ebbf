"""job_submit_gpupod.so as slurmctld loads it: its configuration, audit mode, and life in the daemon."""

import grp
import itertools
import re
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from cluster.submit_support import POD, accepted, gpus_held, pod_conf, refresh, refused, sbatch, start_site
from harness.cluster import USER, slurm_release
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
    cluster.configure(pod_conf(partial_nodes="complete"))
    assert gpus_held(cluster, accepted(cluster, PARTIAL)[0]) == ([8, 8], [])

    for text, cause in [
        (pod_conf(partial_node="warn"), "gpupod.conf:2: unknown key 'partial_node'; did you mean 'partial_nodes'?"),
        (pod_conf(nodes="pod[4-1]"), "'pod[4-1]' is not a host list"),
        (pod_conf(nodes="pod[1-4"), "'pod[1-4' is not a host list"),
    ]:
        cluster.cancel_all()
        cluster.configure(text)
        assert gpus_held(cluster, accepted(cluster, PARTIAL)[0]) == ([8, 8], [])
        assert cluster.log().count(cause) == 1


def test_with_no_file_or_an_empty_one_the_defaults_hold(start_pod):
    cluster = start_pod(gpupod_conf=None, job_submit=True)
    assert f"there is no {cluster.dir}/gpupod.conf" in cluster.log()
    for text in None, "":
        assert "rule R5" in refused(cluster, PARTIAL)
        cluster.configure("[submit]\nmode = audit\n")
        accepted(cluster, f"--hold {PARTIAL}")
        cluster.configure(text)
    assert "rule R5" in refused(cluster, PARTIAL)


def test_without_a_good_file_only_gpu_jobs_that_could_span_nodes_are_refused(start_pod):
    cluster = start_pod(gpupod_conf="[submit]\nmode = audti\n")
    assert "NO USABLE CONFIGURATION" in cluster.log()
    assert "gpupod.conf:2" in refused(cluster, "-N2 --gres=gpu:8")
    refused(cluster, "-n2 --ntasks-per-gpu=1")
    assert [cluster.batch(options, "echo ran") for options in ("-N2", "--gres=gpu:1")] == ["ran\n"] * 2

    cluster.configure(pod_conf())
    assert gpus_held(cluster, accepted(cluster, "-N2 --gres=gpu:8")[0]) == ([8, 8], [])


def test_a_typo_in_the_nodes_sections_refuses_no_job(start_pod):
    cluster = start_pod(gpupod_conf='[node]\nchek = fail\n[pod gpupod]\npartitions = "gpu"\n[submit]\nmode = audit\n')
    accepted(cluster, PARTIAL)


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


@pytest.fixture(scope="module")
def stalling(public_dir):
    """The wrapper under which slurmctld's look-ups and RPCs to itself stall or fail, as files in its folder say."""
    library = public_dir / "stalling.so"
    subprocess.run(["gcc", "-D_GNU_SOURCE", "-shared", "-fPIC", "-o", library, Path(__file__).with_name("stalling.c")], check=True)
    return {"slurmctld": ["env", f"LD_PRELOAD={library}"]}


def is_exempt(cluster):
    return sbatch(cluster, f"--test-only {PARTIAL}").returncode == 0


@pytest.mark.parametrize(
    "setting, unknown",
    [
        (f"exempt_users = departed, {USER.pw_name}", "no such user: departed"),
        (f"exempt_groups = departed, {grp.getgrgid(USER.pw_gid).gr_name}", "no such group: departed"),
    ],
)
def test_the_exempt_pass_and_root_does_not(start_pod, ordinary_user, setting, unknown):
    cluster = start_pod(gpupod_conf=pod_conf(setting))
    wait_for(lambda: unknown in cluster.log(), "the look-up")
    assert gpus_held(cluster, accepted(cluster, PARTIAL)[0]) == ([4, 4], [])
    refused(cluster, PARTIAL, admin=True)


def test_a_groups_listed_members_are_exempt(start_pod, ordinary_user, private_mounts, public_dir):
    (public_dir / "group").write_text(f"{Path('/etc/group').read_text()}lab:x:54321:departed,{USER.pw_name}\n")
    own_groups = ["unshare", "--mount", "sh", "-c", f'mount --bind {public_dir}/group /etc/group && exec "$@"', "sh"]
    cluster = start_pod(gpupod_conf=pod_conf("exempt_groups = lab"), wrappers={"slurmctld": own_groups})
    wait_for(lambda: is_exempt(cluster), "the look-up")
    refused(cluster, PARTIAL, admin=True)


@pytest.mark.parametrize("trouble", ["stall", "fail"])
def test_trouble_with_the_name_service_holds_up_no_job_or_edit_and_loses_no_exemption(start_pod, ordinary_user, stalling, trouble):
    cluster = start_pod(gpupod_conf=pod_conf(f"exempt_users = {USER.pw_name}"), wrappers=stalling)
    wait_for(lambda: is_exempt(cluster), "the look-up")
    cluster.write(f"{trouble}-names", "")
    cluster.configure(pod_conf(f"exempt_users = daemon, {USER.pw_name}"))
    wait_for(lambda: (cluster.dir / "stalled").exists() or "the last one holds" in cluster.log(), "the look-up")
    assert is_exempt(cluster)
    cluster.configure(pod_conf())
    assert not is_exempt(cluster)


@pytest.mark.parametrize("trouble", ["stall", "fail"])
def test_while_refreshing_fails_the_last_snapshot_holds_and_slurmctld_can_stop(start_pod, stalling, trouble):
    cluster = start_pod(wrappers=stalling)
    cluster.write(f"{trouble}-nodes", "")
    sbatch(cluster, "-p unknown")
    wait_for(lambda: (cluster.dir / "stalled").exists() or "last snapshot stays" in cluster.log(), "the refresh")
    assert "rule R5" in refused(cluster, PARTIAL)
    cluster.configure(pod_conf(partial_nodes="complete"))
    assert gpus_held(cluster, accepted(cluster, PARTIAL)[0]) == ([8, 8], [])
    cluster.stop_controller()


def test_before_the_first_snapshot_only_gpu_jobs_that_could_span_nodes_retry(start_pod, stalling):
    cluster = start_pod(wrappers=stalling, files={"stall-nodes": ""}, awaits_snapshot=False)
    assert [cluster.batch(options, "echo ran") for options in ("-N2", "-N1 --gres=gpu:2")] == ["ran\n"] * 2
    waiting = cluster.spawn(f"sbatch --wrap=true {PARTIAL}")
    assert "retrying" in waiting.stderr.readline()
    (cluster.dir / "stall-nodes").unlink()
    assert "rule R5" in waiting.stderr.read()


def test_if_the_first_snapshot_cannot_be_had_a_job_that_needs_one_node_still_runs(start_pod, stalling):
    cluster = start_pod(wrappers=stalling, files={"fail-nodes": ""}, awaits_snapshot=False)
    assert gpus_held(cluster, accepted(cluster, "--gres=gpu:2")[0]) == ([2], [])
    for _ in range(3):
        assert "must wait" in sbatch(cluster, f"--test-only {PARTIAL}").stderr
        time.sleep(0.1)


@pytest.mark.skipif(slurm_release() >= (23, 11), reason="from Slurm 23.11 a reconfiguration starts slurmctld afresh")
def test_the_plugin_can_be_unloaded_in_the_middle_of_a_refresh_and_loaded_again(start_pod, stalling):
    cluster = start_pod(wrappers=stalling, files={"stall-nodes": ""}, awaits_snapshot=False)
    wait_for((cluster.dir / "stalled").exists, "the refresh")
    with_plugin = (cluster.dir / "slurm.conf").read_text()
    cluster.write("slurm.conf", with_plugin.replace("JobSubmitPlugins=gpupod", ""))
    cluster.run("scontrol reconfigure", admin=True, check=True)
    (cluster.dir / "stall-nodes").unlink()
    accepted(cluster, f"--hold {PARTIAL}")
    tasks = Path(f"/proc/{cluster.daemons['slurmctld'].pid}/task")
    wait_for(lambda: "gpupod" not in subprocess.run(["cat", *tasks.glob("*/comm")], capture_output=True, text=True).stdout, "its threads to end")
    cluster.write("slurm.conf", with_plugin)
    cluster.run("scontrol reconfigure", admin=True, check=True)
    assert "rule R5" in refused(cluster, PARTIAL)


def test_a_backup_controller_takes_over_with_a_snapshot(start_pod):
    cluster = start_pod(backup=True)
    wait_for(lambda: "gpupod: pod " in cluster.log("backup"), "the backup's snapshot")
    cluster.run("scontrol takeover", admin=True, check=True)
    wait_for(lambda: "Running as primary" in cluster.log("backup"), "the backup to take over")
    message = refused(cluster, PARTIAL)
    assert "rule R5" in message and "retrying" not in message and "rules=R5" in cluster.log("backup")
    refresh(cluster)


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
