"""What a step is told as it ends, on a real Slurm whose nodes replay captures. tests/guest has real traffic."""

import re
import time

import pytest

from cluster.on_live_node import OnLiveNode
from harness import machines
from harness.cluster import Nodes
from harness.daemon import wait_for
from harness.faults import Capture, port
from harness.held import Gate, held_step

SRUN = "srun --propagate=NONE"
POD2 = f"{SRUN} -w pod2 --gres=gpu:8 -n8"
BOTH = f"{SRUN} -w pod[1-2] --gres=gpu:8 --ntasks-per-node=8"


def netdev(name, file):
    return f"sys/class/net/{name}/{file}"


@pytest.fixture(scope="module")
def nodes(public_dir):
    names = {"pod1": "dgx-h100", "pod2": "hgx-a100-roce", "pod3": machines.PROFILE_MACHINES["aws-efa"]}
    return {node: Capture(machines.build(name), public_dir / node) for node, name in names.items()}


@pytest.fixture(scope="module")
def site(start_module_cluster, nodes):
    wrappers = {node: ["env", "-C", capture.folder] for node, capture in nodes.items()}
    return start_module_cluster([Nodes("pod", 3)], spank_args=["topology=."], wrappers=wrappers)


@pytest.fixture
def cluster(site, nodes):
    yield site
    wait_for(lambda: set(site.node_states().values()) == {"idle"}, "the nodes to be idle and undrained", 60)
    (site.dir / "gpupod.conf").unlink(missing_ok=True)
    for node in nodes.values():
        node.mend()


@pytest.fixture
def pod2(nodes):
    return nodes["pod2"]


def flap(node, rail, times=1):
    node.raise_by(port(rail, "counters/link_downed"), times)


def subjects(lines):
    return [re.match(r"gpupod: (\w+): ([\w-]+): (\S+): during the ", line).groups() for line in lines]


def test_old_errors_small_rises_resets_and_traffic_are_not_told(cluster, pod2):
    flap(pod2, "mlx5_0", 40)
    pod2.raise_by(port("mlx5_1", "counters/symbol_error"), 5000)
    pod2.raise_by(port("mlx5_9", "counters/port_rcv_errors"), 900)
    pod2.write(port("mlx5_8", "counters/port_xmit_data"), "0\n")
    pod2.write(port("mlx5_2", "hw_counters/local_ack_timeout_err"), "0\n")
    with held_step(cluster, POD2) as step:
        pod2.raise_by(port("mlx5_1", "counters/symbol_error"), 119)
        pod2.raise_by(port("mlx5_2", "hw_counters/local_ack_timeout_err"), 3599)
        pod2.write(port("mlx5_0", "counters/link_downed"), "0\n")
        pod2.write(port("mlx5_9", "counters/port_rcv_errors"), "200\n")
        pod2.write(port("mlx5_3", "counters/link_downed"), "N/A (no PMA)\n")
        pod2.make_unreadable(port("mlx5_6", "state"))
        pod2.raise_by(port("mlx5_8", "counters/port_xmit_data"), 10**12)
    assert (step.lines, step.status) == ([], 0)


def test_each_kind_of_fault_is_one_line_from_its_node(cluster, pod2):
    pod2.write(port("mlx5_8", "hw_counters/local_ack_timeout_err"), "0\n")
    with held_step(cluster, BOTH, nodes=2) as step:
        flap(pod2, "mlx5_1", 3)
        pod2.raise_by(port("mlx5_1", "counters/symbol_error"), 9000)
        pod2.take_down("mlx5_2")
        pod2.raise_by(port("mlx5_3", "counters/symbol_error"), 120)
        pod2.raise_by(port("mlx5_8", "hw_counters/local_ack_timeout_err"), 3600)
        pod2.record("nvml", "gpus", pod2.gpus[5], uncorrectable_ecc=2)
    assert [line.split(". Fix: ")[0] for line in step.lines] == [
        "gpupod: pod2: rdma-port: mlx5_1: during the step, the link went down 3 times",
        "gpupod: pod2: rdma-port: mlx5_2: during the step, the link went down, and is still down",
        "gpupod: pod2: rdma-errors: mlx5_3: during the step, symbol_error rose by 120",
        "gpupod: pod2: rdma-errors: mlx5_8: during the step, local_ack_timeout_err rose by 3600",
        f"gpupod: pod2: gpu-health: {pod2.gpus[5]}: during the step, 2 uncorrectable ECC errors since its last reset",
    ]
    assert step.status == 0


def test_a_flap_shows_in_the_carrier_of_ethernet_but_not_of_ipoib(cluster, nodes):
    pod1, pod2 = nodes["pod1"], nodes["pod2"]
    carriers = [(node, netdev(node.machine.nic(rail).netdev, "carrier_changes")) for node, rail in ((pod1, "mlx5_0"), (pod2, "mlx5_6"))]
    for node, path in carriers:
        node.write(path, "7\n")
    with held_step(cluster, BOTH, nodes=2) as step:
        for node, path in carriers:
            node.raise_by(path, 2)
    assert subjects(step.lines) == [("pod2", "rdma-port", "mlx5_6")] and "went down once" in step.lines[0]


def test_a_device_that_vanishes_went_down(cluster, pod2):
    with held_step(cluster, POD2) as step:
        pod2.remove("sys/class/infiniband/mlx5_7")
    assert subjects(step.lines) == [("pod2", "rdma-port", "mlx5_7")]


def test_a_step_hears_only_of_its_own_rails_and_gpus(cluster, pod2):
    with held_step(cluster, f"{SRUN} -w pod2 --gres=gpu:2 -n2") as step:
        flap(pod2, "mlx5_1")
        flap(pod2, "mlx5_2")
        pod2.record("nvml", "gpus", pod2.gpus[2], lost=True)
    assert subjects(step.lines) == [("pod2", "rdma-port", "mlx5_1")] and "mlx5_2" not in step.lines[0]


def test_what_the_launch_told_is_not_told_again(cluster, pod2):
    pod2.take_down("mlx5_2")
    pod2.record("nvml", "gpus", pod2.gpus[5], uncorrectable_ecc=2)
    with held_step(cluster, BOTH, nodes=2) as step:
        pass
    assert len(step.lines) == 2 and "during" not in "".join(step.lines)


def test_new_faults_of_gpus_are_told(cluster, pod2):
    faults = [{"lost": True}, {"recovery_action": 1}, {"remap_pending": 1}, {"slowdown": 0x80}, {"links_up": 10}]
    with held_step(cluster, POD2) as step:
        for gpu, fault in zip(pod2.gpus, faults):
            pod2.record("nvml", "gpus", gpu, **fault)
    checks = ["gpu-count", "gpu-health", "gpu-health", "gpu-health", "nvlink"]
    assert subjects(step.lines) == [("pod2", check, gpu) for check, gpu in zip(checks, pod2.gpus)]


@pytest.mark.parametrize("option, conf", [("--gpupod-check=off", ""), ("", "skip_checks = RDMA-port, rdma-errors gpu-health")])
def test_checks_that_are_off_stay_silent(cluster, pod2, option, conf):
    cluster.write("gpupod.conf", f"[node]\n{conf}\n")
    with held_step(cluster, f"{POD2} {option}") as step:
        flap(pod2, "mlx5_1")
        pod2.raise_by(port("mlx5_3", "counters/symbol_error"), 9000)
        pod2.record("nvml", "gpus", pod2.gpus[5], uncorrectable_ecc=2)
    assert step.lines == []


def test_a_fault_at_the_end_never_fails_the_step(cluster, pod2):
    with held_step(cluster, f"{POD2} --gpupod-check=fail") as step:
        pod2.take_down("mlx5_1")
    assert (len(step.lines), step.status) == (1, 0)


def test_a_step_on_a_terminal_is_told(cluster, pod2):
    gate = Gate(cluster)
    terminal = cluster.spawn(["script", "-qec", f"{POD2} -n1 --pty sh -c '{gate.script}'", "/dev/null"], env={"SHELL": "/bin/sh"})
    gate.await_nodes()
    flap(pod2, "mlx5_1")
    gate.open()
    assert "gpupod: pod2: rdma-port: mlx5_1: during the step" in terminal.stdout.read()


def test_a_cancelled_step_is_told(cluster, pod2):
    with held_step(cluster, BOTH, nodes=2) as step:
        flap(pod2, "mlx5_1")
        cluster.run(f"scancel {step.job}", check=True)
    assert subjects(step.lines) == [("pod2", "rdma-port", "mlx5_1")] and step.status != 0


@pytest.mark.parametrize("ending", ["finishes", "is cancelled"])
def test_a_batch_jobs_output_has_each_nodes_line_once(cluster, nodes, ending):
    gate = Gate(cluster)
    job = cluster.submit("-w pod[1-2] --gres=gpu:8 --ntasks-per-node=8 --propagate=NONE", f"{BOTH} sh -c '{gate.script}'; true")
    gate.await_nodes(2)
    flap(nodes["pod1"], "mlx5_0")
    flap(nodes["pod2"], "mlx5_1")
    if ending == "finishes":
        gate.open()
    else:
        cluster.run(f"scancel {job}", check=True)
    lines = sorted(line for line in cluster.output(job).splitlines() if "gpupod:" in line)
    assert subjects(lines) == [("pod1", "rdma-port", "mlx5_0"), ("pod2", "rdma-port", "mlx5_1")]


def test_a_batch_job_repeats_none_of_eight_steps_that_end_together(cluster, pod2):
    gate = Gate(cluster)
    script = gate.script.replace("$SLURMD_NODENAME", "$SLURM_STEP_ID")
    steps = f"for i in $(seq 8); do {SRUN} --exact --gres=gpu:1 -n1 -c2 sh -c '{script}' & done; wait"
    job = cluster.submit("-w pod2 --gres=gpu:8 -n8 -c2 --mem-per-cpu=1", steps)
    gate.await_nodes(8)
    rails = [f"mlx5_{i}" for i in (0, 1, 2, 3, 6, 7, 8, 9)]
    for rail in rails:
        flap(pod2, rail)
    gate.open()
    output = cluster.output(job)
    assert set(re.findall(r"mlx5_\d", output)) == set(rails) and "during the job" not in output


def test_a_script_without_srun_is_told(cluster, pod2):
    gate = Gate(cluster)
    job = cluster.submit("-w pod2 --gres=gpu:8", gate.script)
    gate.await_nodes()
    pod2.record("nvml", "gpus", pod2.gpus[5], recovery_action=1)
    gate.open()
    assert f"gpu-health: {pod2.gpus[5]}: during the job, the driver asks for a reset" in cluster.output(job)


@pytest.mark.parametrize("first_run", ["", f"{POD2} "], ids=["by its script", "by a step"])
def test_a_requeued_job_is_told_of_a_new_flap_like_the_one_that_its_first_run_was_told(cluster, pod2, first_run):
    first, second = Gate(cluster), Gate(cluster)
    script = f"""if [ -z "$SLURM_RESTART_COUNT" ]; then {first_run}sh -c '{first.script}'; else {second.script}; fi"""
    job = cluster.submit("-w pod2 --gres=gpu:8 -n8 --open-mode=append", script)
    first.await_nodes()
    flap(pod2, "mlx5_1")
    first.open()
    assert cluster.output(job).count("the link went down once") == 1

    time.sleep(1.1)  # slurmd takes the job again only in a later second than that of its end
    cluster.run(f"scontrol requeue {job}", admin=True, check=True)
    cluster.run(f"scontrol update job={job} StartTime=now", admin=True, check=True)
    second.await_nodes()
    flap(pod2, "mlx5_1")
    second.open()
    assert cluster.output(job).count("the link went down once") == 2


def test_verbose_says_what_each_link_carried(cluster, nodes):
    """InfiniBand counts words of four bytes, IPoIB's among them. An EFA counts bytes."""
    pod1, pod3 = nodes["pod1"], nodes["pod3"]
    ipoib, efa = pod1.machine.nic("mlx5_0").netdev, pod3.machine.rdma_nics[0].name
    rises = [
        (pod1, port("mlx5_0", "counters/port_xmit_data"), 750_000_000),
        (pod1, port("mlx5_0", "counters/port_rcv_data"), 500_000),
        (pod1, netdev(ipoib, "statistics/tx_bytes"), 1_000_000_000),
        (pod1, netdev(ipoib, "statistics/rx_bytes"), 0),
        (pod1, netdev("front", "statistics/tx_bytes"), 5_500_000),
        (pod1, netdev("front", "statistics/rx_bytes"), 100),
        (pod3, port(efa, "hw_counters/tx_bytes"), 7_000_000),
        (pod3, port(efa, "hw_counters/rx_bytes"), 8_000_000),
    ]
    pod1.write("proc/net/route", "front\t00000000\n")
    pod1.write(netdev("front", "operstate"), "up\n")
    for node, path, _ in rises:
        node.write(path, f"{2**40}\n")
    with held_step(cluster, f"{SRUN} -w pod[1,3] --gres=gpu:8 -n2 --gpupod-check=off --gpupod-verbose", nodes=2) as step:
        for node, path, rise in rises:
            node.raise_by(path, rise)
    assert sorted(line for line in step.lines if " sent " in line) == [
        "gpupod: pod1: front end front sent 5.5 MB and received 0.0 MB",
        "gpupod: pod1: rail mlx5_0 sent 2000.0 MB and received 2.0 MB by RDMA; "
        "sent 1000.0 MB and received 0.0 MB through its netdev",
        f"gpupod: pod3: rail {efa} sent 7.0 MB and received 8.0 MB by RDMA",
    ]


def test_counters_that_hang_hold_up_one_step_and_fail_none(start_cluster, public_dir, stalled):
    node = Capture(machines.build("hgx-a100-roce"), public_dir / "stalling")
    cluster = start_cluster([Nodes("pod", 1)], spank_args=[f"topology={node.folder}"])
    step = f"{SRUN} --gres=gpu:8 -n8"
    gate = Gate(cluster)
    process = cluster.spawn([*step.split(), "sh", "-c", gate.script])
    gate.await_nodes()
    with stalled(node.folder / port("mlx5_3", "counters")) as attempts:
        gate.open()
        assert (process.communicate(timeout=60), process.returncode) == (("", ""), 0)
        assert cluster.run(f"{step} sleep 0.2", check=True).stderr == ""
        assert attempts() == 1
        wait_for(lambda: cluster.node_states() == {"pod1": "idle"}, "the node to be idle and undrained")


class TestLiveNode(OnLiveNode):
    """A node that asks NVML. A step that fails has it asked however long that takes."""

    STEP = "srun --gres=gpu:8 -n8 --gpupod-bind=none"

    @pytest.mark.parametrize("field, ms, fault, told", [
        (270, 4000, "NONE", "heat slowed the GPU for 4.0 s"),
        (252, 4000, "OVERHEATED", "heat slowed the GPU for 4.0 s"),
        (75, 2500, "NONE", "heat slowed the GPU for 2.5 s"),
        (271, 300, "NONE", "the power brake slowed the GPU for 0.3 s"),
        (269, 900, "NONE", None),
        (74, 9000, "NONE", None),  # its power cap
    ])
    def test_a_slowdown_that_has_passed_is_told(self, cluster, node, field, ms, fault, told):
        node.install_nvml(gpu=3, SLOWED_FIELD=field)
        with held_step(cluster, self.STEP, status=1) as step:
            node.install_nvml(fault, gpu=3, SLOWED_FIELD=field, SLOWED_MS=ms)
        assert subjects(step.lines) == [("pod1", "gpu-health", node.capture.gpus[3])] * bool(told)
        assert all(told in line for line in step.lines)

    def test_a_slowdown_between_steps_is_not_the_next_ones(self, cluster, node):
        node.install_nvml(SLOWED_FIELD=271, START_MS=500)
        cluster.run(f"{self.STEP} true", check=True)
        node.install_nvml(SLOWED_FIELD=271, SLOWED_MS=400, keep_cache=True)
        with held_step(cluster, self.STEP, status=1) as step:
            pass
        assert (step.lines, node.nvml_starts()) == ([], 1)

    def test_the_next_launch_learns_of_a_fault_at_once(self, cluster, node):
        node.install_nvml()
        with held_step(cluster, self.STEP, status=1) as step:
            node.install_nvml("LOST", gpu=6, keep_cache=True)
        assert "during the step, the GPU has fallen off the bus" in step.lines[0]
        assert "fallen off the bus" in cluster.run(f"{self.STEP} true").stderr

    def test_a_short_step_that_succeeds_does_not_wait_for_nvml(self, cluster, node):
        node.install_nvml(START_MS=800)
        with held_step(cluster, self.STEP):
            pass
        assert node.nvml_starts() == 1

    def test_an_nvml_that_has_hung_is_told_and_the_step_ends(self, cluster, node):
        node.install_nvml()
        with held_step(cluster, self.STEP, status=3) as step:
            node.install_nvml("HANG", keep_cache=True)
        (line,) = step.lines
        assert "during the step, NVML did not answer" in line and step.status == 3
        wait_for(lambda: cluster.node_states() == {"pod1": "idle"}, "the node to be idle and undrained")
