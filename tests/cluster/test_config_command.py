"""`gpupod config init` and `gpupod config check`, against a real slurmctld."""

import json
import subprocess

import pytest

from harness.cluster import Nodes

POD = Nodes("pod", 4, features="fast,gpupod", other_gres=["nic:8"])
H100 = Nodes("h", 2, gpu_type="h100", gpus=4, features="fast,hpod", slurmd=False, settings="CoreSpecCount=4 MemSpecLimit=1000")
ODD = Nodes("odd", 1, gpus=7, features="fast,hpod", slurmd=False)
UNTYPED = Nodes("u", 1, gpu_type="", features="untyped", slurmd=False)
CPU = Nodes("cpu", 2, gpus=0, features="plain", slurmd=False)
PARTITIONS = {
    "gpu": "Nodes=pod[1-4],h[1-2] Default=YES",
    "debug": "Nodes=pod4 Hidden=YES",
    "cpu": "Nodes=cpu[1-2],u1,odd1",
}


@pytest.fixture(scope="module")
def cluster(start_module_cluster):
    return start_module_cluster([POD, H100, ODD, UNTYPED, CPU], partitions=PARTITIONS, job_submit=True, spank=False)


@pytest.fixture
def conf(cluster):
    path = cluster.dir / "gpupod.conf"
    path.unlink(missing_ok=True)
    return path


def findings(cluster, text):
    """What check finds in a file, its notes aside."""
    result = cluster.run(f"gpupod config check --json --config {cluster.write('other.conf', text)}")
    found = [item for item in json.loads(result.stdout)["findings"] if item["status"] != "note"]
    assert result.returncode == any(item["status"] == "fail" for item in found)
    assert all(item["fix"] for item in found)
    return [(item["id"], item["detail"]) for item in found]


def test_init_writes_a_file_that_matches_and_that_slurmctld_enforces(cluster, conf):
    result = cluster.run("gpupod config init", admin=True, check=True)
    assert str(conf) in result.stdout
    assert conf.stat().st_mode & 0o777 == 0o644
    assert conf.read_text().split("\n", 1)[1] == "\n[pod gpupod]\n\n[submit]\nmode = enforce\n"
    assert "4 nodes with 8 a100 GPUs each, in partition gpu,debug" in result.stderr
    assert cluster.run("gpupod config check", check=True).stdout.endswith(f"{conf} matches the cluster.\n")
    cluster.restart_controller()
    assert "--gres=gpu:a100:8" in cluster.run("sbatch -H -C gpupod -N2 --gres=gpu:a100:4 --wrap true").stderr


def test_init_makes_several_pods_with_odd_nodes_or_untyped_gpus(cluster, conf):
    text = cluster.run("gpupod config init --feature gpupod,hpod,untyped --audit --print", check=True).stdout
    assert "[pod gpupod]" in text and "[pod hpod]" in text and "[pod untyped]" in text and "mode = audit" in text
    assert findings(cluster, text) == []
    assert "note: [pod hpod] odd1: has Gres=gpu:a100:7" in cluster.run(f"gpupod config check --config {cluster.dir}/other.conf").stdout
    assert not conf.exists()


def test_check_counts_what_jobs_can_have(cluster):
    assert findings(cluster, H100.pod_section("hpod", cpus_per_node=248, memory_per_node=H100.memory - 1000)) == []


def test_check_needs_no_file(cluster, conf):
    assert "there is no such file, so the defaults hold" in cluster.run("gpupod config check", check=True).stdout


def test_init_replaces_a_file_only_when_asked(cluster, conf):
    conf.write_text("; mine\n")
    before = sorted(cluster.dir.iterdir())
    result = cluster.run("gpupod config init", admin=True)
    assert result.returncode == 2 and "--force" in result.stderr
    assert cluster.run("gpupod config init --force --feature absent", admin=True).returncode == 2
    assert conf.read_text() == "; mine\n"
    cluster.run("gpupod config init --force", admin=True, check=True)
    assert "[pod gpupod]" in conf.read_text()
    assert sorted(cluster.dir.iterdir()) == before


@pytest.mark.parametrize(
    "command, words",
    [
        ("init --print --feature absent", "no node has the feature absent"),
        ("init --print --feature plain", "cpu[1-2] has the feature plain but no GPUs"),
        ("init --print --feature gpupod,gpupod", "gpupod"),
        ("init --print --feature ,", "the list is empty"),
        ("init --config absent/gpupod.conf", "cannot write absent/gpupod.conf: No such file"),
        ("check --config absent.conf", "absent.conf: No such file"),
        ("check --force", "--force"),
        ("", "`gpupod config init` or `gpupod config check`"),
    ],
)
def test_bad_input_is_named(cluster, conf, command, words):
    result = cluster.run(f"gpupod config {command}")
    assert (result.returncode, result.stdout) == (2, "")
    assert words in result.stderr


@pytest.mark.parametrize(
    "keys, expected",
    [
        ({}, []),
        ({"nodes": "pod[1,4]"}, [("node-missing", "pod[2-3]: has the pod's feature, but is missing from `nodes`")]),
        ({"nodes": "pod[1-4],h[1-2]"}, [("node-feature", "h[1-2]: is in `nodes`, but lacks the pod's feature")]),
        ({"nodes": "pod[1-6]"}, [("node-unknown", "pod[5-6]: is in `nodes`, but slurmctld shows no such node")]),
        ({"gpu_type": "h100"}, [("gpu-type", "pod[1-4]: has GPUs of type 'a100', but gpu_type = h100")]),
        ({"gpus_per_node": 4}, [("gpu-count", "pod[1-4]: has 8 GPUs, but gpus_per_node = 4")]),
        ({"cpus_per_node": 128}, [("cpu-count", "pod[1-4]: has 256 CPUs for jobs, but cpus_per_node = 128")]),
        ({"memory_per_node": 999_990}, []),
        ({"memory_per_node": 1_000_001}, [("memory", "pod[1-4]: has 1000000 MB for jobs, but memory_per_node = 1000001")]),
        ({"memory_per_node": 1000}, [("memory", "pod[1-4]: has 1000000 MB for jobs, but memory_per_node = 1000")]),
        ({"nic_gres": "nic", "nics_per_node": 8}, []),
        ({"nic_gres": "ni", "nics_per_node": 8}, [("nic-count", "pod[1-4]: has 0 ni, but nics_per_node = 8")]),
        ({"partitions": "gpu"}, [("partition-missing", "pod4: is in partition debug, which is missing from `partitions`")]),
        (
            {"partitions": "gpu,debug,cpu,gone"},
            [("partition-unknown", f"Slurm has no partition {name} that holds a node of the pod") for name in ("cpu", "gone")],
        ),
        ({"dedicated": "yes"}, [("dedicated", "h[1-2]: is in partition gpu and not in the pod, but dedicated = yes")]),
    ],
)
def test_check_names_each_mismatch(cluster, keys, expected):
    assert findings(cluster, POD.pod_section(**{"partitions": "gpu,debug", **keys})) == expected


@pytest.mark.parametrize(
    "text, expected",
    [
        ("[node]", []),
        ("[node]\nskip_checks = NVLink, roce_pfc", [("skip-checks", "[node] skip_checks: there is no check 'roce_pfc'")]),
        ("[pod absent]", [("no-pod", "no node with GPUs has the feature absent, so its rules apply to no job")]),
        ("[pod gpupod]\nnic_gres = efa", [("nic-count", "pod[1-4]: has no efa, which nic_gres names")]),
        ("[submit]\nexempt_users = root, @lab", [("exempt-unknown", "exempt_users: no such user: @lab")]),
        ("[submit]\nexempt_groups = root, lab", [("exempt-unknown", "exempt_groups: no such group: lab")]),
        ("[submit]\nupdates = allow", [("updates", "updates = allow, so any user can split a pod node with `scontrol update`")]),
    ],
)
def test_check_names_what_can_break_a_promise(cluster, text, expected):
    assert findings(cluster, text) == expected


@pytest.mark.parametrize("plugins, expected", [("logging,gpupod", []), ("gpupod,logging", ["plugin-order"])])
def test_check_warns_of_a_plugin_that_runs_after_gpupod(start_cluster, plugins, expected):
    cluster = start_cluster([Nodes("pod", 1)], spank=False, slurm_conf=[f"JobSubmitPlugins={plugins}"])
    assert [id for id, _ in findings(cluster, "")] == expected


@pytest.mark.parametrize("text, words", [(POD.pod_section(nodes="pod[2-1]"), "not a host list"), ("[submit]\nmod = audit", "mode"), ("[node]\nchek = fail", "check")])
def test_check_refuses_what_the_plugin_would(cluster, text, words):
    result = cluster.run(f"gpupod config check --config {cluster.write('other.conf', text)}")
    assert result.returncode == 2 and words in result.stderr


def test_check_recommends_numa_nodes_as_sockets_until_that_is_done(cluster, start_cluster):
    conf = cluster.write("other.conf", POD.pod_section(partitions="gpu,debug"))
    assert "SlurmdParameters=numa_node_as_socket" in cluster.run(f"gpupod config check --config {conf}", check=True).stdout

    pod = Nodes("pod", 1, gpus=2, sockets=8, cores_per_socket=16)
    gres = "".join(f"Name=gpu Type=a100 File={{dir}}/dev/nvidia{i} Cores={cores}\n" for i, cores in enumerate(["16-31", "48-63"]))
    cured = start_cluster(
        [pod], spank=False, slurm_conf=["SlurmdParameters=config_overrides,numa_node_as_socket"], files={"gres.conf": gres}
    )
    cured.run("gpupod config init", admin=True, check=True)
    report = json.loads(cured.run("gpupod config check --json", check=True).stdout)
    assert [(item["id"], item["status"]) for item in report["findings"]] == [("job-submit-plugin", "warn")]


def test_cloud_nodes_that_are_powered_down_are_found(start_cluster):
    cloud = Nodes("cloud", 3, slurmd=False, settings="State=CLOUD")
    power = ["SuspendProgram=/bin/true", "ResumeProgram=/bin/true", "SuspendTime=600"]
    cluster = start_cluster([Nodes("pod", 1), cloud], spank=False, slurm_conf=power)
    assert "4 nodes with 8 a100 GPUs each" in cluster.run("gpupod config init --print", check=True).stderr


def test_the_other_commands_do_not_load_libslurm(prefix):
    assert "libslurm" not in subprocess.check_output(["ldd", prefix / "bin/gpupod"], text=True)
