"""`gpupod plan` and `gpupod topo`, on generated machines and on captures of real ones."""

import json
import subprocess
import xml.etree.ElementTree as ElementTree

import pytest
from harness import machines

RAILS = [f"mlx5_{number}:1" for number in (0, 1, 2, 3, 6, 7, 8, 9)]


@pytest.fixture(scope="module")
def dgx(tmp_path_factory):
    return machines.write_xml(machines.build("hgx-a100"), tmp_path_factory.mktemp("plan") / "node.xml")


@pytest.fixture
def plan(gpupod):
    def run(topology, ntasks, *options, **how):
        result = gpupod("plan", "--json", "--topology", topology, "--ntasks", ntasks, *options, **how)
        return json.loads(result.stdout)["tasks"]

    return run


def column(rows, key):
    return [row[key] for row in rows]


def test_json_has_the_promised_fields(plan, dgx):
    task = plan(dgx, 8, "--cpus", "0-127")[0]
    env, origins = task.pop("env"), task.pop("env_origin")
    assert task == {"local_rank": 0, "gpus": ["0000:07:00.0"], "cpus": "32-39,48-55", "mems": "3", "nics": RAILS[:1]}
    assert (env["UCX_NET_DEVICES"], env["NCCL_IB_HCA"]) == (RAILS[0], "=" + ",".join(RAILS))
    assert (origins["NCCL_IB_HCA"], origins["GPUPOD_CPUS"]) == ("profile", "gpupod")


def test_the_table_shows_tasks_and_variables(gpupod, dgx):
    lines = gpupod("plan", "--topology", dgx, "--ntasks=2", "--gpus=0,4", "--cpus=48-49,112").stdout.splitlines()
    assert lines[:5] == [
        "Profile: generic",
        "",
        "TASK  GPUS          CPUS   MEMS  NICS",
        "0     0000:07:00.0  48-49  3     mlx5_0:1",
        "1     0000:87:00.0  112    7     mlx5_6:1",
    ]
    assert "CUDA_DEVICE_ORDER  profile  PCI_BUS_ID" in lines


def test_a_part_of_a_node_with_slurms_binding(plan, dgx):
    tasks = plan(dgx, 4, "--gpus", "0, 1 ,4", "--task-gpus", "4,0,0,1", "--cpus", "48-50,112-113", "--bind", "LOCAL")
    assert column(tasks, "cpus") == ["112-113", "48", "49", "50"]
    assert column(tasks, "nics") == [["mlx5_6:1"], ["mlx5_0:1"], ["mlx5_0:1"], ["mlx5_1:1"]]


def test_a_tree_without_xml_gives_the_same_plan(plan, dgx, tmp_path):
    capture = machines.write_capture(machines.build("hgx-a100"), tmp_path / "node")
    assert plan(capture, 8) == plan(dgx, 8)
    (capture / "topology.xml").unlink()
    assert plan(capture, 8) == plan(dgx, 8)


def test_soft_roce_on_a_bond_is_placed_by_its_netdev(plan, tmp_path):
    capture = machines.write_capture(machines.build("hgx-a100-roce"), tmp_path / "node")
    link = capture / "sys/class/infiniband/mlx5_7"
    netdev = (link / "ports/1/gid_attrs/ndevs/0").read_text().strip()
    moved = capture / "sys/devices/virtual/infiniband/rxe0"
    moved.parent.mkdir(parents=True)
    link.resolve().rename(moved)
    link.unlink()
    (moved / "device").unlink()
    (moved / "ports/1/gid_attrs/ndevs/0").write_text("bond0\n")
    link.with_name("rxe0").symlink_to("../../devices/virtual/infiniband/rxe0")
    (capture / "sys/class/net/bond0").mkdir()
    (capture / f"sys/class/net/bond0/lower_{netdev}").symlink_to(f"../{netdev}")
    assert plan(capture, 8)[5]["nics"] == ["rxe0:1"]


@pytest.mark.parametrize(
    ("name", "nics"),
    [("dgx-a100-port-down", [[RAILS[0]], [RAILS[0]], [RAILS[2]]]), ("hgx-a100-no-nic", [[], [], []])],
)
def test_ports_that_are_down_or_absent(plan, tmp_path, name, nics):
    tasks = plan(machines.write_xml(machines.build(name), tmp_path / "node.xml"), 8)
    assert column(tasks, "nics")[:3] == nics
    assert "mlx5_1:1" not in tasks[0]["env"].get("NCCL_IB_HCA", "")
    assert ("UCX_NET_DEVICES" in tasks[0]["env"]) == bool(nics[0])


def test_the_user_beats_the_site_and_the_site_the_profile(plan, dgx, tmp_path):
    config = tmp_path / "gpupod.conf"
    config.write_text("[env]\nNVSHMEM_HCA_LIST =\nCUDA_DEVICE_ORDER = site\nNCCL_IB_TC = 41\nNCCL_IB_SL = 1\n")
    (tmp_path / ".nccl.conf").write_text("NCCL_IB_SL=2\nNCCL_IB_SL=3\nNCCL_IB_TC=1\n")
    task = plan(dgx, 1, "--config", config, env={"NCCL_IB_TC": "106", "HOME": str(tmp_path)})[0]
    found = {name: (task["env"][name], task["env_origin"][name]) for name in task["env"]}
    assert "NVSHMEM_HCA_LIST" not in found
    assert found["CUDA_DEVICE_ORDER"] == ("site", "site")
    assert (found["NCCL_IB_TC"], found["NCCL_IB_SL"]) == (("106", "user"), ("2", "user"))


def test_nvshmems_list_does_not_displace_the_users_mapping(plan, dgx):
    assert "NVSHMEM_HCA_LIST" not in plan(dgx, 8, env={"NVSHMEM_HCA_PE_MAPPING": "mlx5_0:1:8"})[0]["env"]


@pytest.mark.parametrize(
    ("transports", "exported"),
    [("tcp", False), ("^ib", False), ("^rc,ud,dc", False), ("^tcp", True), ("rc_x,sm", True), ("all", True)],
)
def test_ucx_devices_stay_unset_without_rdma(plan, dgx, transports, exported):
    assert ("UCX_NET_DEVICES" in plan(dgx, 8, env={"UCX_TLS": transports})[0]["env"]) == exported


@pytest.mark.parametrize(
    ("name", "ntasks", "cpus", "mems", "nics"),
    [
        ("lassen", 4, "96-135", "8", ["mlx5_2:1"]),  # hwloc 1.x; GPU memory is NUMA nodes 252 to 255
        ("pascal", 4, "10-13,46-49", "0", ["mlx5_0:1"]),
        ("g4dn.metal", 8, "12-17,60-65", "0", ["rdmap197s0:1"]),
        ("nvidia-dgx2", 16, "0", "0", []),  # more tasks than cores
        ("supermicro-x9drg", 3, "12-15,28-31", "1", ["mlx5_0:1"]),
        ("aws-p4d.24xl", 8, "12-17", "0", ["rdmap32s27:1"]),  # no cores, and no switches
    ],
)
def test_task_2_on_real_machines(plan, captures, name, ntasks, cpus, mems, nics):
    task = plan(captures / f"hwloc/{name}.xml", ntasks)[2]
    assert (task["cpus"], task["mems"], task["nics"]) == (cpus, mems, nics)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("", "plan needs --ntasks"),
        ("--ntasks", "--ntasks needs a value"),
        ("--ntasks 0", "--ntasks: '0' is not a whole number from 1 to 4096"),
        ("--ntasks 99999999999999999999999", "is not a whole number"),
        ("--ntasks 1 --gpus 8", "there is no GPU 8"),
        ("--ntasks 1 --gpus 3-1", "--gpus: '3-1' is not a list"),
        ("--ntasks 1 --cpus 0-256", "the node has no CPU 256"),
        ("--ntasks 1 --cpus 0-4000000000", "is not a list"),
        ("--ntasks 2 --task-gpus 0", "--task-gpus names 1 GPUs for 2 tasks"),
        ("--ntasks 1 --gpus 0 --task-gpus 1", "task 0 is not bound to a GPU that the step holds"),
        ("--ntasks 1 --json --svg", "only one of"),
        ("--ntasks 1 --profile nonesuch", "nonesuch"),
        ("--ntasks 1 --config /nonexistent", "/nonexistent: No such file"),
        ("--ntasks 1 --fast", "'--fast' is not an option of plan"),
        ("--ntasks 1 extra", "unexpected 'extra'"),
    ],
)
def test_bad_usage_is_named(gpupod, dgx, options, cause):
    result = gpupod("plan", "--topology", dgx, *options.split(), status=2)
    assert cause in result.stderr and result.stdout == ""


@pytest.mark.parametrize(
    "damage",
    [
        lambda text: "",
        lambda text: text[: len(text) // 2],
        lambda text: "<system version='1'></system>",
        lambda text: text.replace('type="Machine"', 'type="PCIDev"'),
        lambda text: text + " " * (32 << 20),
    ],
)
def test_a_damaged_topology_file_is_named(gpupod, dgx, tmp_path, damage):
    (tmp_path / "bad.xml").write_text(damage(dgx.read_text()))
    assert "bad.xml" in gpupod("plan", "--ntasks=1", "--topology", tmp_path / "bad.xml", status=2).stderr


def test_hwloc_variables_steer_nothing(gpupod, dgx):
    assert gpupod("topo", env={"HWLOC_XMLFILE": str(dgx)}).stdout == gpupod("topo").stdout


def test_topo_lists_gpus_nics_and_numa_nodes(gpupod, dgx):
    node = json.loads(gpupod("topo", "--json", "--topology", dgx).stdout)
    assert column(node["gpus"], "numa") == list("33117755")
    assert node["gpus"][1]["nvlink"] == "0,2-7"
    assert [nic["name"] for nic in node["nics"] if nic["role"] == "rail"] == RAILS
    assert node["numa_nodes"][3] == {"numa": 3, "socket": 0, "cpus": "48-63,176-191", "gpus": "0-1"}
    assert "mlx5_4:1   0000:61:00.0  0     infiniband  active" in gpupod("topo", "--topology", dgx).stdout


def test_the_picture_shows_every_core_and_keeps_names_as_text(gpupod, dgx, tmp_path):
    (tmp_path / "odd.xml").write_text(dgx.read_text().replace('"mlx5_0"', '"&lt;a&gt;&amp;"'))
    picture = gpupod("plan", "--svg", "--ntasks=8", "--topology", tmp_path / "odd.xml").stdout
    labels = [text.text for text in ElementTree.fromstring(picture).iter("{http://www.w3.org/2000/svg}text")]
    assert [labels.count(str(task)) for task in range(8)] == [16] * 8
    assert "NIC <a>&:1" in labels


@pytest.mark.parametrize("value", [b"caf\xe9", b"\xc3", b"\xed\xa0\x80", b"\xf4\x90\x80\x80", b"\xc0\xaf"])
def test_json_is_utf8_whatever_bytes_a_variable_holds(prefix, tmp_path, value):
    (tmp_path / "conf").write_bytes(b"[env]\nA" + value + b" = <" + value + b">\nB = " + "\u00e9\U0001f600".encode())
    topology = machines.write_xml(machines.build("dgx-a100"), tmp_path / "node.xml")
    command = [prefix / "bin/gpupod", "plan", "--json", "--ntasks=1", "--config", tmp_path / "conf", "--topology", topology]
    env = json.loads(subprocess.run(command, env={}, stdout=subprocess.PIPE, check=True).stdout.decode())["tasks"][0]["env"]
    replaced = value.decode(errors="replace")
    assert (env[f"A{replaced}"], env["B"]) == (f"<{replaced}>", "\u00e9\U0001f600")


def test_a_cached_xml_file_is_read_again_when_it_changes(gpupod, tmp_path):
    for name in ("dgx-a100", "dgx-h100", "dgx-h100", "dgx-a100"):
        topology = tmp_path / "node.xml"
        topology.write_bytes(machines.write_xml(machines.build(name), tmp_path / "new.xml").read_bytes())
        for _ in range(2):
            assert json.loads(gpupod("plan", "--json", "--ntasks=1", "--topology", topology).stdout)["profile"] == name
