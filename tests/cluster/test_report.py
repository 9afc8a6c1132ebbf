"""gpupod report, on the lines that a real Slurm's steps wrote."""

import json

import pytest

from harness import history, machines
from harness.cluster import Nodes
from harness.daemon import wait_for
from harness.faults import Capture, port
from harness.held import held_step

SRUN = "srun --propagate=NONE"


@pytest.fixture(scope="module")
def nodes(public_dir):
    return {node: Capture(machines.build("hgx-a100-roce"), public_dir / node) for node in ("pod1", "pod2")}


@pytest.fixture(scope="module")
def cluster(start_module_cluster, nodes, public_dir):
    wrappers = {node: ["env", "-C", capture.folder] for node, capture in nodes.items()}
    # Only the backfill scheduler starts a heterogeneous job.
    quick = ["SchedulerParameters=batch_sched_delay=0,sched_min_interval=0,sched_interval=1,bf_interval=1"]
    cluster = start_module_cluster([Nodes("pod", 2)], slurm_conf=quick, spank_args=["topology=."], wrappers=wrappers)
    cluster.write("gpupod.conf", f"[node]\nhistory = {public_dir}/history/%n.jsonl\n")
    return cluster


@pytest.fixture
def report(gpupod, cluster):
    def run(job):
        wait_for(lambda: not cluster.run("squeue -h").stdout, "the job to end")
        return json.loads(gpupod("report", job, "--json", env={"SLURM_CONF": cluster.env["SLURM_CONF"]}, status=0).stdout)

    return run


def test_a_rail_that_flapped_and_carried_little_is_named(cluster, nodes, report):
    counters = [(rail, port(rail, f"counters/port_{way}_data")) for rail in history.RAILS for way in ("xmit", "rcv")]
    for node in nodes.values():
        for _, counter in counters:
            node.write(counter, "0\n")
    with held_step(cluster, f"{SRUN} -N2 --gres=gpu:8 --ntasks-per-node=8", nodes=2) as step:
        for name, node in nodes.items():
            for rail, counter in counters:
                node.raise_by(counter, 10**6 if (name, rail) == ("pod2", "mlx5_2") else 10**10)
        nodes["pod2"].raise_by(port("mlx5_2", "counters/link_downed"), 1)
    result = report(step.job)
    assert [(item["node"], item["id"], item["subject"]) for item in result["faults"] + result["outliers"]] == [
        ("pod2", "rdma-port", "mlx5_2"), ("pod2", "rail-traffic", "mlx5_2"),
    ]
    real, generated = result["steps"][0]["lines"][0], history.line()
    assert list(real) == list(generated) and list(real["tasks"][1]) == list(generated["tasks"][1])


def test_arrays_and_heterogeneous_jobs_are_found_by_slurms_names(cluster, report):
    def steps(job):
        result = report(job)
        assert result["faults"] == result["outliers"] == result["notes"] == []
        return [(step["array"], step["step"], [line["node"] for line in step["lines"]]) for step in result["steps"]]

    array = cluster.submit("-w pod1 --gres=gpu:2 --array=4,5", f"{SRUN} true")
    assert steps(array) == [(f"{array}_{task}", step, ["pod1"]) for task in (4, 5) for step in ("batch", "0")]
    assert steps(f"{array}_5.0") == [(f"{array}_5", "0", ["pod1"])]
    job = cluster.run(f"{SRUN} -w pod1 --gres=gpu:8 printenv SLURM_JOB_ID : -w pod2 --gres=gpu:8 true", check=True).stdout.strip()
    assert (steps(f"{job}+0"), steps(f"{job}+1")) == ([(None, "0", ["pod1"])], [(None, "0", ["pod2"])])
