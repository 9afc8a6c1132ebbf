"""gpupod-monitor on a real Slurm whose nodes replay captures. Slurm's own view of the nodes is the judge."""

import os
import re
import signal
import socket
import time

import pytest

from harness import machines
from harness.cluster import Nodes
from harness.daemon import wait_for
from harness.faults import LIMITS, Capture, limits, port
from harness.held import held_step
from harness.live import live_node
from harness.monitor import (
    FAIL, OK, SKIPPED, UNKNOWN, age_last_drain, finish, health_check_program, reasons, record_path, run_monitor, samples, start_monitor,
)

POD = Nodes("pod", 8)
HALL = Nodes("hall", 2, features="hall")
SPARE = Nodes("spare", 1, features="gpupod2")
PODS = "[pod gpupod]\n[pod hall]\n"
SRUN = "srun --propagate=NONE"
DEAD_RAIL = "gpupod: mlx5_1: rdma-port: the rail is down"
HELD = "drained twice in a day"


@pytest.fixture(scope="module")
def captures(public_dir):
    """pod2's slurmd replays `changing`, and the others' `good`."""
    made = {name: Capture(machines.build("hgx-a100-roce"), public_dir / name) for name in ("good", "bad", "changing")}
    made["bad"].take_down("mlx5_1")
    return made


@pytest.fixture(scope="module")
def good(captures):
    return captures["good"].folder


@pytest.fixture(scope="module")
def bad(captures):
    return captures["bad"].folder


@pytest.fixture
def pod2(captures):
    yield captures["changing"]
    captures["changing"].mend()


@pytest.fixture(scope="module")
def site(start_module_cluster, captures, good):
    wrappers = {name: ["env", "-C", captures["changing"].folder if name == "pod2" else good] for name in POD.names}
    # linuxproc kills all that descend from a step's slurmstepd, which the other trackers leave alone.
    settings = ["ProctrackType=proctrack/linuxproc", "ReturnToService=0"]
    return start_module_cluster([POD, HALL, SPARE], spank_args=["topology=."], wrappers=wrappers, slurm_conf=settings)


def configure(cluster, keys="drain = yes", pods=PODS):
    cluster.write("gpupod.conf", f"{pods}[node]\nmetrics_file = {cluster.dir}/metrics/%n.prom\n{keys}\n")


def update(cluster, node, *settings):
    cluster.run(["scontrol", "update", f"NodeName={node}", *settings], admin=True, check=True)


@pytest.fixture
def cluster(site):
    configure(site)
    plugstack = (site.dir / "plugstack.conf").read_text()
    yield site
    site.write("plugstack.conf", plugstack)
    site.cancel_all()
    if out := reasons(site):
        update(site, ",".join(out), "State=RESUME")
    for leftover in [*site.dir.glob("spool/*/gpupod-monitor.json"), *site.dir.glob("metrics/*")]:
        leftover.unlink()
    site.check_daemons()


def metrics(cluster, node):
    return samples((cluster.dir / f"metrics/{node}.prom").read_text())


def status(cluster, node, check):
    return metrics(cluster, node)[f'gpupod_check_status{{check="{check}"}}']


def runs_until_back(cluster, node, folder, most=5):
    """How many runs it takes, or None."""
    for count in range(1, most + 1):
        run_monitor(cluster, node, folder)
        if node not in reasons(cluster):
            return count
    return None


def requests(cluster, kind):
    """How many the controller has counted."""
    counts = re.findall(rf"REQUEST_{kind}\w* +\( *\d+\) count:(\d+)", cluster.run("sdiag", admin=True, check=True).stdout)
    return sum(map(int, counts))


def await_idle(cluster, *nodes):
    wait_for(lambda: {cluster.node_states()[node] for node in nodes} == {"idle"}, "the nodes to be idle")


def test_a_healthy_node_says_nothing_and_has_metrics(cluster, good):
    assert run_monitor(cluster, "pod1", good) == ""
    found = metrics(cluster, "pod1")
    assert reasons(cluster) == {}
    assert (status(cluster, "pod1", "rdma-port"), status(cluster, "pod1", "efa")) == (OK, SKIPPED)
    assert (found["gpupod_drained"], found["gpupod_drain_limit_reached"], found["gpupod_last_run_success"]) == (0, 0, 1)
    assert abs(found["gpupod_last_run_timestamp_seconds"] - time.time()) < 60


def test_nothing_is_drained_unasked_or_outside_the_pods(cluster, bad):
    assert "in no pod" in run_monitor(cluster, "spare1", bad)
    configure(cluster, pods="")
    assert "in no pod" in run_monitor(cluster, "hall1", bad)
    configure(cluster, "")
    assert "mlx5_1" in run_monitor(cluster, "pod1", bad)
    assert reasons(cluster) == {}
    assert status(cluster, "pod1", "rdma-port") == FAIL


def test_a_fault_drains_the_node_under_its_running_job_and_three_healthy_runs_in_a_row_end_that(cluster, good, bad):
    with held_step(cluster, f"{SRUN} -w pod1 --gres=gpu:8") as step:
        run_monitor(cluster, "pod1", bad)
        assert cluster.node_states()["pod1"] == "drng"
    assert step.status == 0
    assert reasons(cluster)["pod1"].startswith(DEAD_RAIL)
    assert "gpupod: mlx5_1" in cluster.run("sinfo -R", check=True).stdout
    assert "gpupod: pod1 is drained: mlx5_1" in cluster.log("pod1")
    assert metrics(cluster, "pod1")["gpupod_drained"] == 1

    assert runs_until_back(cluster, "pod1", good, most=2) is None
    run_monitor(cluster, "pod1", bad)
    assert runs_until_back(cluster, "pod1", good) == 3
    assert metrics(cluster, "pod1")["gpupod_drained"] == 0
    await_idle(cluster, "pod1")


def test_a_second_drain_in_a_day_lasts_until_the_administrator_ends_it(cluster, good, bad):
    run_monitor(cluster, "pod1", bad)
    assert runs_until_back(cluster, "pod1", good) == 3
    age_last_drain(cluster, "pod1", hours=23)
    run_monitor(cluster, "pod1", bad)
    assert HELD in reasons(cluster)["pod1"]
    record_path(cluster, "pod1").unlink()  # as a reboot does to a node without a disk
    assert runs_until_back(cluster, "pod1", good) is None
    assert metrics(cluster, "pod1")["gpupod_drain_held"] == 1

    update(cluster, "pod1", "State=RESUME")
    assert runs_until_back(cluster, "pod1", good) == 1
    assert metrics(cluster, "pod1")["gpupod_drain_held"] == 0
    age_last_drain(cluster, "pod1", hours=25)
    run_monitor(cluster, "pod1", bad)
    assert runs_until_back(cluster, "pod1", good) == 3


def test_a_node_comes_back_after_its_record_is_damaged_and_draining_turned_off(cluster, good, bad):
    run_monitor(cluster, "pod1", bad)
    record_path(cluster, "pod1").write_text('{"faults": 7, "reason": "gpu')
    assert runs_until_back(cluster, "pod1", good, most=1) is None
    configure(cluster, "drain = no")
    assert runs_until_back(cluster, "pod1", good) == 2


@pytest.mark.parametrize("state, reason", [("DRAIN", "new cable"), ("DOWN", "new cable"), ("FAIL", "NHC: x"), ("DRAIN", "gpupod: upgrade")])
def test_anothers_node_is_left_alone(cluster, good, bad, state, reason):
    update(cluster, "pod8", f"State={state}", f"Reason={reason}")
    run_monitor(cluster, "pod8", bad)
    assert runs_until_back(cluster, "pod8", good, most=4) is None
    assert reasons(cluster) == {"pod8": reason}
    assert metrics(cluster, "pod8")["gpupod_drained"] == 0


def test_an_administrator_takes_a_node_over_by_editing_its_reason(cluster, good, bad):
    run_monitor(cluster, "pod1", bad)
    for reason in (reasons(cluster)["pod1"] + ", ticket 7", "ticket 7"):
        update(cluster, "pod1", "State=DRAIN", f"Reason={reason}")
        run_monitor(cluster, "pod1", bad)
        assert runs_until_back(cluster, "pod1", good, most=4) is None
        assert reasons(cluster) == {"pod1": reason}


def test_a_reason_that_outlives_a_resume_does_not_keep_a_faulty_node_in_service(cluster, bad):
    update(cluster, "pod1", "Reason=new cable")
    run_monitor(cluster, "pod1", bad)
    assert reasons(cluster)["pod1"].startswith(DEAD_RAIL)


def test_slurms_own_drain_after_ours_has_ended_is_left_alone(start_cluster, good, bad, public_dir):
    (public_dir / "epilog").write_text("#!/bin/sh\nexit 1\n")
    (public_dir / "epilog").chmod(0o755)
    site = start_cluster([Nodes("pod", 1)], spank_args=["topology=.", "drain=yes"], slurm_conf=[f"Epilog={public_dir}/epilog"])
    with held_step(site, "srun"):
        run_monitor(site, "pod1", bad)
        assert runs_until_back(site, "pod1", good) == 3
    wait_for(lambda: reasons(site), "the epilog to fail")
    assert runs_until_back(site, "pod1", good) is None


def test_the_reason_follows_the_fault(cluster, pod2):
    pod2.take_down("mlx5_1")
    pod2.take_down("mlx5_3")
    run_monitor(cluster, "pod2", pod2.folder)
    assert reasons(cluster)["pod2"].endswith("; also mlx5_3")
    pod2.mend()
    pod2.take_down("mlx5_3")
    run_monitor(cluster, "pod2", pod2.folder)
    assert reasons(cluster)["pod2"].startswith("gpupod: mlx5_3: ")
    pod2.mend()
    assert runs_until_back(cluster, "pod2", pod2.folder) == 3


def shrink_mtu(node):
    node.write(f"sys/class/net/{node.machine.nic('mlx5_1').netdev}/mtu", "1500\n")


def hide_rail(node):
    node.make_unreadable(port("mlx5_1", "state"))


def silence_nvml(node):
    node.record("nvml", gpus={})


@pytest.mark.parametrize("fault, blind", [
    (lambda node: node.take_down("mlx5_1"), hide_rail),
    (shrink_mtu, hide_rail),
    (lambda node: node.record("nvml", "gpus", node.gpus[2], remap_failed=1), silence_nvml),
], ids=["rdma-port", "roce-mtu", "gpu-health"])
def test_unknown_neither_drains_nor_clears_a_fault(cluster, pod2, fault, blind):
    blind(pod2)
    run_monitor(cluster, "pod2", pod2.folder)
    assert reasons(cluster) == {}
    pod2.mend()
    fault(pod2)
    run_monitor(cluster, "pod2", pod2.folder)
    blind(pod2)
    assert runs_until_back(cluster, "pod2", pod2.folder, most=4) is None
    pod2.mend()
    (hide_rail if blind is silence_nvml else silence_nvml)(pod2)
    assert runs_until_back(cluster, "pod2", pod2.folder) == 3


def test_the_monitors_own_environment_drains_nothing_but_the_sites_does(cluster, pod2, tmp_path):
    (tmp_path / ".nccl.conf").write_text("NCCL_IB_HCA=nonesuch\n")
    pod2.write(LIMITS, limits(65536, 65536))
    env = {"HOME": str(tmp_path), "NCCL_SOCKET_IFNAME": "nonesuch", "CUDA_VISIBLE_DEVICES": "", "GPUPOD_PLUGSTACK": "rails=nonesuch"}
    assert run_monitor(cluster, "pod2", pod2.folder, env=env) == ""
    assert status(cluster, "pod2", "memlock") == SKIPPED
    configure(cluster, "drain = yes\n[env]\nNCCL_IB_HCA = nonesuch")
    run_monitor(cluster, "pod2", pod2.folder)
    assert "NCCL_IB_HCA" in reasons(cluster)["pod2"]


@pytest.mark.parametrize("key, most", [("", 2), ("drain_limit = 49 %", 3), ("drain_limit = 0%", 1)])
def test_each_pods_limit_holds_when_all_nodes_run_at_once(cluster, bad, key, most):
    configure(cluster, f"drain = yes\n{key}")
    update(cluster, "pod8", "State=DRAIN", "Reason=not counted")
    names = POD.names[:-1] + HALL.names
    for monitor in [start_monitor(cluster, name, bad) for name in reversed(names)]:
        finish(monitor)
    drained = set(reasons(cluster)) - {"pod8"}
    assert (len(drained & {*POD.names}), len(drained & {*HALL.names})) == (most, 1)
    assert {name for name in names if metrics(cluster, name)["gpupod_drain_limit_reached"]} == {*names} - drained
    assert all("reached its drain_limit" in cluster.log(name) for name in {*names} - drained)


def test_a_drain_that_was_cut_short_is_undone_if_it_is_past_the_limit_and_does_not_count(cluster, good, bad):
    run_monitor(cluster, "hall2", bad)
    update(cluster, "hall1", "State=DRAIN", f"Reason={DEAD_RAIL}")
    assert "drain_limit of 1 of 2 nodes" in run_monitor(cluster, "hall1", bad)
    assert set(reasons(cluster)) == {"hall2"}
    assert runs_until_back(cluster, "hall2", good) == 3
    run_monitor(cluster, "hall1", bad)
    assert HELD not in reasons(cluster)["hall1"]


def test_of_five_queued_jobs_only_the_first_meets_the_dead_rail(cluster, pod2):
    configure(cluster, "drain = yes\ncheck = fail")
    await_idle(cluster, "pod1", "pod2", "pod3")
    pod2.take_down("mlx5_1")
    jobs = [cluster.submit("-N2 -x pod[4-8],hall[1-2],spare1 --gres=gpu:8", f"{SRUN} true && echo ran") for _ in range(5)]
    assert ["ran" in cluster.output(job).split() for job in jobs] == [False, True, True, True, True]
    assert list(reasons(cluster)) == ["pod2"]
    assert "gpupod: pod2 is drained: mlx5_1" in cluster.log("pod2")


def test_a_stopped_srun_drains_the_node_though_its_job_ends_at_once(cluster, pod2):
    await_idle(cluster, "pod2")
    pod2.record("nvml", "gpus", pod2.gpus[2], remap_failed=1)
    assert cluster.run(f"{SRUN} -w pod2 --gres=gpu:8 true", check=True).stderr
    assert reasons(cluster) == {}
    assert cluster.run(f"{SRUN} -w pod2 --gres=gpu:8 --gpupod-check=fail true").returncode
    wait_for(lambda: cluster.node_states()["pod2"] == "drain", "the job to end")
    assert reasons(cluster)["pod2"].startswith(f"gpupod: {pod2.gpus[2]}: gpu-health")
    assert f"pod2 is drained: {pod2.gpus[2]}" in cluster.log("pod2")


STOPPED = f"NCCL_SOCKET_IFNAME=nonesuch {SRUN} --gpupod-check=fail true"


def test_a_users_stopped_launches_neither_drain_nor_undrain_nor_reach_the_controller(cluster, bad):
    await_idle(cluster, "pod1")
    wait = "until [ -e drained ]; do sleep 0.05; done"
    job = cluster.submit("-w pod1 --gres=gpu:8", f"{STOPPED}; echo once >once; {wait}; for i in 1 2 3 4; do {STOPPED}; done")
    wait_for(lambda: (cluster.home / "once").exists() and (cluster.dir / "metrics/pod1.prom").exists(), "the first launch")
    assert reasons(cluster) == {}
    run_monitor(cluster, "pod1", bad)
    before = requests(cluster, "NODE_INFO_SINGLE")
    (cluster.home / "drained").touch()
    assert cluster.output(job).count("the step is stopped") == 5
    assert requests(cluster, "NODE_INFO_SINGLE") == before > 0
    assert list(reasons(cluster)) == ["pod1"]


def test_launches_on_a_node_past_the_limit_ask_the_controller_once(cluster, pod2, bad):
    configure(cluster, "drain = yes\ndrain_limit = 1%")
    run_monitor(cluster, "pod8", bad)
    await_idle(cluster, "pod2")
    pod2.take_down("mlx5_1")
    before = requests(cluster, "NODE_INFO_SINGLE")
    cluster.batch("-w pod2 --gres=gpu:8", f"for i in 1 2 3; do {STOPPED}; done")
    assert requests(cluster, "NODE_INFO_SINGLE") == before + 1
    assert metrics(cluster, "pod2")["gpupod_drain_limit_reached"] == 1


def test_the_plugins_arguments_are_found_as_slurm_finds_them(cluster, bad, tmp_path):
    plugin = cluster.plugin_dir / "spank_gpupod.so"
    (tmp_path / "stack.d").mkdir()
    (tmp_path / "stack").write_text(f"#required {plugin} drain=no\n\nrequired\noptional not_spank_gpupod.so x\n include\tstack.d/*.conf\n")
    (tmp_path / "stack.d/a.conf").write_text(f"optional\tspank_gpupod.so  topology={bad}\tconf={tmp_path}/own Drain=YES # drain=no\n")
    (tmp_path / "stack.d/b.conf").write_text(f"required {plugin} drain=no\n")
    (tmp_path / "own").write_text("[pod gpupod2]\n[node]\ndrain = no\n")
    (tmp_path / "more.conf").write_text(f'plugstackconfig="{tmp_path}/stack"\n')
    (tmp_path / "slurm.conf").write_text(f"Include {cluster.dir}/slurm.conf\nInclude more.conf\n")
    run_monitor(cluster, "spare1", env={"SLURM_CONF": str(tmp_path / "slurm.conf")})
    assert list(reasons(cluster)) == ["spare1"]


@pytest.mark.parametrize("keys, pods, plugstack, cause", [
    ("drain = yes\ndrain_limit = 3", PODS, None, "'3' is not a whole percentage"),
    ("drain = yes", "[pod gpupod]\nexclusive = maybe\n", None, "the pods are not known"),
    ("drain = yes", PODS, "include plugstack.conf\n", "nested"),
    ("drain = yes", PODS, "required spank_gpupod.so topology=. conf=/nonesuch\n", "/nonesuch"),
])
def test_a_bad_setting_is_named_and_drains_nothing(cluster, bad, keys, pods, plugstack, cause):
    configure(cluster, keys, pods)
    if plugstack:
        cluster.write("plugstack.conf", plugstack)
    assert cause in run_monitor(cluster, "pod1", bad, status=2)
    assert reasons(cluster) == {}


def test_metrics_are_written_without_a_usable_slurm_conf_or_name(cluster, bad):
    for conf, node, cause in [("missing.conf", "pod1", "No such file"), ("gres.conf", "pod2", "slurm.conf"), ("slurm.conf", "pod9", "pod9")]:
        assert cause in run_monitor(cluster, node, bad, env={"SLURM_CONF": str(cluster.dir / conf)}, status=2)
        assert (status(cluster, node, "rdma-port"), metrics(cluster, node)["gpupod_last_run_success"]) == (FAIL, 0)
    assert reasons(cluster) == {}


def test_a_metrics_file_that_cannot_be_written_does_not_cost_the_drain(cluster, bad, tmp_path):
    os.mkfifo(tmp_path / "fifo")
    cluster.write("gpupod.conf", f"[node]\ndrain = yes\nmetrics_file = {tmp_path}/fifo\n")
    assert "not a regular file" in run_monitor(cluster, "pod1", bad, status=2)
    assert (tmp_path / "fifo").is_fifo() and list(reasons(cluster)) == ["pod1"]


def test_a_user_cannot_run_it_to_drain(cluster, ordinary_user, bad):
    result = cluster.run(["env", "-C", bad, "SLURMD_NODENAME=pod1", cluster.prefix / "sbin/gpupod-monitor"])
    assert result.returncode == 2 and "only root" in result.stderr
    assert reasons(cluster) == {}


def test_a_timer_needs_no_name(cluster, bad, tmp_path):
    text = (cluster.dir / "slurm.conf").read_text()
    (tmp_path / "slurm.conf").write_text(text.replace("NodeHostname=spare[1-1]", f"NodeHostname={socket.gethostname().split('.')[0]}"))
    for owner, drained in [("spare1", []), ("pod1", ["spare1"])]:
        (tmp_path / "gpupod.conf").write_text(f"[pod gpupod2]\n[node]\ndrain = yes\ntopology = {bad}\nrails_out_of_service = {owner}:mlx5_1\n")
        run_monitor(cluster, None, env={"SLURM_CONF": str(tmp_path / "slurm.conf")})
        assert list(reasons(cluster)) == drained


def test_slurmd_runs_it_as_its_health_check_program(start_cluster, prefix, pod2, public_dir):
    program = public_dir / "health-check"
    program.write_text("#!/bin/sh\n")
    program.chmod(0o755)
    settings = [f"HealthCheckProgram={program}", "HealthCheckInterval=1"]
    site = start_cluster([Nodes("pod", 1)], spank_args=[f"topology={pod2.folder}", "drain=yes"], slurm_conf=settings)
    program.write_text(health_check_program(site.dir, prefix))
    pod2.take_down("mlx5_1")
    assert wait_for(lambda: reasons(site), "the drain")["pod1"].startswith(DEAD_RAIL)
    pod2.mend()
    wait_for(lambda: "pod1 is back in service" in site.log("pod1"), "the node to come back")
    assert reasons(site) == {}


def test_a_configless_node_is_drained_by_its_plugstack_arguments(start_cluster, private_mounts, pod2):
    pod2.record("nvml", "gpus", pod2.gpus[0], remap_failed=1)
    site = start_cluster([Nodes("pod", 1)], spank_args=[f"topology={pod2.folder}", "drain=yes", "check=fail"], configless=True)
    site.write("gpupod.conf", "[node]\nskip_checks = gpu-health\n")  # which the node never gets
    assert "the job is stopped" in site.batch("--gres=gpu:8", "true")
    assert "gpu-health" in reasons(site)["pod1"]


def test_a_configless_node_needs_only_its_name(start_cluster, private_mounts, bad):
    without_files = ["unshare", "--mount", "sh", "-ec", 'mount -t tmpfs empty /etc/slurm; exec "$@"', "sh"]
    site = start_cluster([Nodes("pod", 1)], spank_args=[f"topology={bad}", "drain=yes"], configless=True, wrappers={"pod1": without_files})
    slurmd = (site.dir / "pod1.pid").read_text().strip()
    assert os.path.islink(f"/proc/{slurmd}/root/run/slurm/conf")  # or Slurm would look for a controller in DNS
    run_monitor(site, "pod1", wrapper=["/usr/bin/nsenter", "--mount", "--root", "--wd", "--target", slurmd, "/usr/bin/env", "-u", "SLURM_CONF"])
    assert reasons(site)["pod1"].startswith(DEAD_RAIL)


def test_each_hang_costs_only_its_own_part(cluster, start_cluster, private_mounts, stalled, bad, public_dir, tmp_path):
    """They run side by side, as each takes seconds."""
    lonely = start_cluster([Nodes("pod", 1)], spank_args=[f"topology={bad}"])
    configure(lonely)
    os.kill(lonely.daemons["slurmctld"].pid, signal.SIGSTOP)
    without_controller = start_monitor(lonely, "pod1")

    (tmp_path / "slurm.conf").write_text((cluster.dir / "slurm.conf").read_text())
    (tmp_path / "gpupod.conf").write_text(f"[node]\ndrain = yes\ndrain_limit = 50%\nmetrics_file = {cluster.dir}/metrics/%n.prom\n")
    dead = public_dir / "dead"
    dead.mkdir()
    cluster.write("gpupod.conf", f"[node]\ndrain = yes\ndrain_limit = 50%\nmetrics_file = {dead}/%n.prom\n")
    with live_node(Capture(machines.build("hgx-a100-roce"), public_dir / "live")) as live, stalled(dead), stalled(cluster.dir / "spool/pod4"):
        live.install_nvml("HANG")
        live.capture.take_down("mlx5_1")
        # The node's /run is its own, and PATH is for the wrapper.
        env = {"SLURM_CONF": str(tmp_path / "slurm.conf"), "PATH": os.defpath}
        without_nvml = start_monitor(cluster, "pod1", env=env, wrapper=live.wrapper)
        without_metrics = start_monitor(cluster, "pod3", bad)
        without_spool = start_monitor(cluster, "pod4", bad)
        assert "pod3.prom did not answer" in finish(without_metrics, status=2)
        assert "spool folder did not answer" in finish(without_spool, status=2)
        finish(without_nvml)
    assert "slurmctld did not answer" in finish(without_controller, status=2)
    assert (status(lonely, "pod1", "rdma-port"), metrics(lonely, "pod1")["gpupod_last_run_success"]) == (FAIL, 0)
    assert (status(cluster, "pod1", "rdma-port"), status(cluster, "pod1", "gpu-health")) == (FAIL, UNKNOWN)
    assert list(reasons(cluster)) == ["pod1", "pod3", "pod4"]
