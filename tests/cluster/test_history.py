"""The lines that steps add to the history, on a real Slurm whose nodes replay captures."""

import datetime
import json
import os
import subprocess
import time

import pytest

from harness import machines
from harness.cluster import USER, Nodes
from harness.daemon import wait_for
from harness.faults import Capture, port
from harness.held import held_step

SRUN = "srun --propagate=NONE"
POD1 = f"{SRUN} -w pod1 --gres=gpu:2 -n2"
BOTH = f"{SRUN} -w pod[1-2] --gres=gpu:8 --ntasks-per-node=8"


@pytest.fixture(scope="module")
def nodes(public_dir):
    return {node: Capture(machines.build("hgx-a100-roce"), public_dir / node) for node in ("pod1", "pod2")}


@pytest.fixture(scope="module")
def site(start_module_cluster, nodes):
    wrappers = {node: ["env", "-C", capture.folder] for node, capture in nodes.items()}
    return start_module_cluster([Nodes("pod", 2)], spank_args=["topology=."], wrappers=wrappers)


@pytest.fixture
def cluster(site, nodes, tmp_path):
    site.write("gpupod.conf", f"[node]\nhistory = {tmp_path}/%n.jsonl\n[env]\nNCCL_IB_TC = 106\n")
    yield site
    wait_for(lambda: set(site.node_states().values()) == {"idle"}, "the nodes to be idle and undrained", 60)
    for node in nodes.values():
        node.mend()


def lines(path):
    return [json.loads(line) for line in path.read_bytes().decode().splitlines()]


def test_a_line_holds_the_step_its_placement_and_what_happened(cluster, nodes, tmp_path):
    pod2 = nodes["pod2"]
    pod2.write(f"sys/class/net/{pod2.machine.nic('mlx5_7').netdev}/mtu", "1500\n")
    for name in ("port_xmit_data", "port_rcv_data"):
        pod2.write(port("mlx5_1", f"counters/{name}"), "10\n")
    before = time.time()
    with held_step(cluster, BOTH, nodes=2, status=7) as step:
        middle = time.time()
        pod2.raise_by(port("mlx5_1", "counters/port_xmit_data"), 250)
        pod2.raise_by(port("mlx5_1", "counters/symbol_error"), 5)
        pod2.raise_by(port("mlx5_2", "counters/link_downed"), 1)
        pod2.record("nvml", "gpus", pod2.gpus[4], uncorrectable_ecc=2)
    (healthy,), (line,) = lines(tmp_path / "pod1.jsonl"), lines(tmp_path / "pod2.jsonl")

    assert (healthy["node"], healthy["findings"], healthy["gpus"]) == ("pod1", [], [])
    wanted = {"format": 1, "job": int(step.job), "step": "0", "node": "pod2", "user": USER.pw_name, "uid": USER.pw_uid}
    assert list(line.items())[:6] == list(wanted.items())
    assert (line["exit_code"], line["signal"]) == (7, 0)
    start, end = (datetime.datetime.fromisoformat(line[key]).timestamp() for key in ("start", "end"))
    assert before - 0.01 <= start <= middle <= end <= time.time() and line["seconds"] == pytest.approx(end - start, abs=0.01)
    assert [(item["when"], item["id"], item["subject"], item["status"]) for item in line["findings"]] == [
        ("start", "roce-mtu", "mlx5_7", "fail"),
        ("during", "rdma-port", "mlx5_2", "warn"),
        ("during", "gpu-health", pod2.gpus[4], "fail"),
    ]
    assert line["rails"][:3] == [
        {"name": "mlx5_0"},
        {"name": "mlx5_1", "sent": 1000, "received": 0, "counters": {"symbol_error": 5}},
        {"name": "mlx5_2", "counters": {"link_downed": 1}},
    ]
    assert line["gpus"] == [{"name": pod2.gpus[4], "counters": {"uncorrectable_ecc": 2}}]
    assert (tmp_path / "pod2.jsonl").stat().st_mode & 0o777 == 0o600


def test_it_has_the_variables_that_each_task_saw_and_no_others(cluster, tmp_path):
    env = {"NCCL_IB_HCA": '=mlx5_0,"\\\n\udcff\x1b', "HF_TOKEN": "secret", "NCCL_TOKEN": "secret", "LD_LIBRARY_PATH": "/secret"}
    cluster.run([*POD1.split(), "sh", "-c", "env -0 >env.$SLURM_LOCALID"], env=env, check=True)
    (line,) = lines(tmp_path / "pod1.jsonl")
    assert "secret" not in json.dumps(line) and len(line["tasks"]) == 2
    for task in line["tasks"]:
        text = (cluster.home / f"env.{task['rank']}").read_text(errors="replace")
        seen = dict(entry.split("=", 1) for entry in text.split("\0")[:-1])
        variables = line["variables"] | task.get("variables", {})
        assert {name: entry["value"] for name, entry in variables.items()} == {name: seen[name] for name in variables}
        origins = {name: variables[name]["origin"] for name in ("NCCL_IB_HCA", "NCCL_IB_TC", "UCX_NET_DEVICES")}
        assert origins == {"NCCL_IB_HCA": "user", "NCCL_IB_TC": "site", "UCX_NET_DEVICES": "profile"}
        placement = [task[key] for key in ("gpus", "cpus", "memory", "rails")]
        assert placement == [seen[f"GPUPOD_{name}"] for name in ("GPUS", "CPUS", "MEMS", "NICS")]


def test_a_job_chooses_neither_the_file_nor_the_name_in_it(cluster, tmp_path):
    forged = {"SLURMD_NODENAME": "../other", "SLURM_JOB_USER": "root", "NCCL_IB_HCA": "x" * 50_000}
    cluster.run(f"{POD1} --gpupod-check=off true", env=forged, check=True)
    assert os.listdir(tmp_path) == ["pod1.jsonl"]
    (line,) = lines(tmp_path / "pod1.jsonl")
    assert (line["node"], line["user"], len(line["tasks"])) == ("pod1", USER.pw_name, 2)
    assert line["variables"]["NCCL_IB_HCA"]["value"] == "x" * 1024


def test_scripts_arrays_and_cancelled_steps_are_named(cluster, tmp_path):
    array = cluster.submit("-w pod1 --gres=gpu:2 --array=5", f"{POD1} true")
    wait_for(lambda: not cluster.run("squeue -h").stdout, "the array to end")
    with held_step(cluster, POD1) as step:
        cluster.run(f"scancel --signal=KILL {step.job}.0", check=True)
    assert [(line.get("array"), line["step"], line["signal"]) for line in lines(tmp_path / "pod1.jsonl")] == [
        (f"{array}_5", "0", 0), (f"{array}_5", "batch", 0), (None, "0", 9),
    ]


def test_a_step_that_a_check_stops_is_there(cluster, nodes, tmp_path):
    nodes["pod1"].record("nvml", "gpus", nodes["pod1"].gpus[1], lost=True)
    assert cluster.run(f"{POD1} --gpupod-check=fail true").returncode != 0
    (line,) = lines(tmp_path / "pod1.jsonl")
    assert [item["id"] for item in line["findings"]] == ["gpu-count"] and line["exit_code"] != 0


def test_steps_that_end_together_share_a_file_whose_folder_is_made(cluster, tmp_path):
    cluster.write("gpupod.conf", f"[node]\nhistory = {tmp_path}/100%%/all\n")
    cluster.batch("-N2 --gres=gpu:8 --exclusive", f"for i in 1 2 3 4 5 6; do {SRUN} --overlap --gres=gpu:8 true & done; wait")
    steps = sorted((line["step"], line["node"]) for line in lines(tmp_path / "100%/all"))
    assert steps == [*((str(i), node) for i in range(6) for node in ("pod1", "pod2")), ("batch", "pod1")]


def test_rotation_during_a_step_and_a_torn_line_cost_nothing(cluster, tmp_path):
    file = tmp_path / "pod1.jsonl"
    cluster.run(f"{POD1} true", check=True)
    with held_step(cluster, POD1):
        file.rename(tmp_path / "pod1.jsonl.1")
    assert (len(lines(file)), len(lines(tmp_path / "pod1.jsonl.1"))) == (1, 1)
    file.write_text('{"format":1,"job":1,"st')
    cluster.run(f"{POD1} true", check=True)
    torn, whole = file.read_text().splitlines()
    assert torn == '{"format":1,"job":1,"st' and json.loads(whole)["step"] == "0"


@pytest.mark.parametrize("kind", ["symlink", "hard link", "user's file", "fifo", "folder"])
def test_what_a_user_could_have_put_there_is_not_written_to(cluster, tmp_path, ordinary_user, kind):
    file, other = tmp_path / "pod1.jsonl", tmp_path / "other"
    tmp_path.chmod(0o1777)
    other.touch()
    if kind == "user's file":
        os.chown(other, USER.pw_uid, USER.pw_gid)
        other = other.rename(file)
    else:
        {"symlink": file.symlink_to, "hard link": file.hardlink_to, "fifo": lambda _: os.mkfifo(file),
         "folder": lambda _: file.mkdir()}[kind](other)
    assert cluster.run(f"{POD1} true", check=True).stderr == ""
    assert other.read_text() == "" and f"gpupod: the step is not in the history: {file}" in cluster.log("pod1")


def test_a_full_file_system_costs_only_the_line(cluster, tmp_path, private_mounts):
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=4k", "full", tmp_path], check=True)
    try:
        (tmp_path / "ballast").write_bytes(bytes(4096))
        assert cluster.run(f"{POD1} true", check=True).stderr == ""
        assert f"{tmp_path}/pod1.jsonl: No space left on device" in cluster.log("pod1")
        (tmp_path / "ballast").unlink()
        cluster.run(f"{POD1} true", check=True)
        assert len(lines(tmp_path / "pod1.jsonl")) == 1
    finally:
        subprocess.run(["umount", "--lazy", tmp_path], check=True)


def test_a_stalled_file_system_holds_up_one_step_and_fails_none(cluster, public_dir, stalled):
    (folder := public_dir / "stalling").mkdir()
    cluster.write("gpupod.conf", f"[node]\nhistory = {folder}/%n\n")
    with stalled(folder) as attempts:
        for _ in range(2):
            assert cluster.run(f"{POD1} true", check=True, timeout=60).stderr == ""
        assert attempts() == 1
        wait_for(lambda: set(cluster.node_states().values()) == {"idle"}, "the nodes to be idle and undrained")


@pytest.mark.parametrize("value, cause", [("history.jsonl", "absolute path"), ("/var/log/", "absolute path"), ("/log/%h", "'%h'")])
def test_a_bad_path_is_named(gpupod, tmp_path, value, cause):
    (tmp_path / "gpupod.conf").write_text(f"[node]\nhistory = {value}\n")
    assert cause in gpupod("check", "--config", tmp_path / "gpupod.conf", status=2).stderr
