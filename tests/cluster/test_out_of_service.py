"""The manual's recipe for taking a part out, on a real Slurm whose nodes replay captures."""

import json

import pytest

from harness import machines
from harness.cluster import Nodes
from harness.daemon import wait_for
from harness.faults import Capture, port
from harness.held import held_step

RAIL = "mlx5_3"


def srun(nodes):
    return f"srun --propagate=NONE -w {nodes} --gres=gpu:8 --ntasks-per-node=8"


@pytest.fixture(scope="module")
def nodes(public_dir):
    return {node: Capture(machines.build("dgx-h100"), public_dir / f"serviced-{node}") for node in ("pod1", "pod2")}


@pytest.fixture(scope="module")
def site(start_module_cluster, nodes):
    wrappers = {node: ["env", "-C", capture.folder] for node, capture in nodes.items()}
    return start_module_cluster([Nodes("pod", 2)], spank_args=["topology=.", "check=fail"], wrappers=wrappers)


@pytest.fixture
def cluster(site, nodes):
    pod2 = nodes["pod2"]
    (site.dir / "gpupod.conf").write_text(
        f"[node]\ngpus_out_of_service = pod2:{pod2.gpus[5]}\nrails_out_of_service = pod2:{pod2.machine.nic(RAIL).address}\n"
    )
    yield site
    wait_for(lambda: set(site.node_states().values()) == {"idle"}, "the nodes to be idle and undrained", 60)
    for node in nodes.values():
        node.mend()


def break_both(node):
    node.take_down(RAIL)
    node.record("nvml", "gpus", node.gpus[5], lost=True)


def test_only_that_nodes_jobs_keep_off_the_rail(cluster):
    result = cluster.run([*srun("pod[1-2]").split(), "sh", "-c", "echo $SLURMD_NODENAME $(env | grep mlx5_)"], check=True)
    lines = [line.split(maxsplit=1) for line in result.stdout.splitlines()]
    assert {(node, f"{RAIL}:1" in variables) for node, variables in lines} == {("pod1", True), ("pod2", False)}
    assert result.stderr == ""


def test_the_dead_parts_stop_no_job_and_no_user_can_excuse_those_of_another_node(cluster, nodes):
    break_both(nodes["pod2"])
    assert cluster.run(f"{srun('pod[1-2]')} true", check=True).stderr == ""
    break_both(nodes["pod1"])
    wishes = {"SLURMD_NODENAME": "pod2", "GPUPOD_RAILS_OUT_OF_SERVICE": f"*:{RAIL}"}
    result = cluster.run(f"{srun('pod[1-2]')} true", env=wishes)
    assert result.returncode != 0 and "gpupod: pod2" not in result.stderr
    assert f"pod1: rdma-port: {RAIL}" in result.stderr and f"pod1: gpu-count: {nodes['pod1'].gpus[5]}" in result.stderr


def test_a_steps_end_tells_only_of_parts_in_service(cluster, nodes):
    pod2 = nodes["pod2"]
    with held_step(cluster, srun("pod2")) as step:
        break_both(pod2)
        pod2.raise_by(port("mlx5_4", "counters/link_downed"), 1)
        pod2.record("nvml", "gpus", pod2.gpus[6], uncorrectable_ecc=2)
    assert [line.split(": ")[3] for line in step.lines] == ["mlx5_4", pod2.gpus[6]]


def test_config_check_names_wrong_items(cluster, prefix):
    def findings():
        report = cluster.run([prefix / "bin/gpupod", "config", "check", "--json"], admin=True).stdout
        return [row for row in json.loads(report)["findings"] if row["id"] == "out-of-service"]

    assert findings() == []
    (cluster.dir / "gpupod.conf").write_text("[node]\ngpus_out_of_service = pod2:5\nrails_out_of_service = pod9:mlx5_3 *:mlx5_4\n")
    malformed, stranger = findings()
    assert (malformed["status"], stranger["status"]) == ("fail", "warn")
    assert "'pod2:5' is not" in malformed["detail"] and "no node 'pod9'" in stranger["detail"]
