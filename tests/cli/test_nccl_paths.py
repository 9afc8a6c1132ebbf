"""The model of NCCL, in `gpupod plan` and in the checks.

On InfiniBand and RoCE, the routes expected here are those that NCCL 2.30.7's own code chose for the same machines.
"""

import functools
import json
import re
from dataclasses import replace

import pytest

from harness import machines
from harness.faults import PEERMEM, Capture, pci
from harness.findings import assert_only, faults
from harness.layouts import A100_PCIE, DEFAULT_TOPOLOGY, GH200, Layout
from harness.machines import parts

LAYOUTS = {
    "one-switch": Layout(),
    "every-second": Layout(every=2),
    "every-second-pcie": Layout(A100_PCIE, every=2, nvlink="none"),
    "bridged": Layout(A100_PCIE, every=4, nvlink="pairs"),
    "mesh": Layout(gpus=4, every=4, nvlink="mesh"),
    "root-ports": Layout(gpus=4, switched=False, every=4, nvlink="mesh"),
    "grace": Layout(GH200, gpus=4, numa_nodes=2, switched=False, nvlink="mesh"),
    "grace-one-nic": Layout(GH200, gpus=4, numa_nodes=4, switched=False, every=4, nvlink="mesh"),
    "guest": Layout(guest="default", storage=True),
    "guest-named": Layout(guest="named"),
    "guest-flat": Layout(guest="none"),
}
LETTERS = {"gpudirect": "G", "relay": "R", "host-memory": "H", "sockets": "S", "none": "-"}
DIRECT, HOST, SOCKETS, NONE = (letter * 8 for letter in "GHS-")


@pytest.fixture(scope="module")
def node(captured, public_dir):
    built = functools.cache(lambda name: Capture(LAYOUTS[name].build(), public_dir / name))

    def healthy(name):
        capture = built(name) if name in LAYOUTS else captured(name)
        capture.mend()
        return capture

    return healthy


@pytest.fixture(scope="module")
def paths(gpupod):
    def run(topology, env=None, *options):
        arguments = ("--json", "--ntasks", 1, "--topology", getattr(topology, "folder", topology), *options)
        return json.loads(gpupod("plan", *arguments, env=env, status=0).stdout)["nccl"]

    return run


def routes(rows):
    return "".join(LETTERS[row["route"]] for row in rows)


def devices(row):
    return [port.removesuffix(":1") for port in row["ports"]]


def settings(text):
    """"IB_DISABLE=1 FI_PROVIDER=tcp", as variables."""
    pairs = re.findall(r"(\w+)=(.*?)(?= \w+=|$)", text)
    return {name if name.startswith(("FI_", "OFI_")) else f"NCCL_{name}": value for name, value in pairs}


# The machine, the variables, each GPU's route, and the variables that a launch names.
CASES = [
    ("dgx-h100", "", DIRECT, ""),
    ("dgx-h100", "IB_DISABLE=1", SOCKETS, "IB_DISABLE"),
    ("dgx-h100", "IB_DISABLE=0x2", SOCKETS, "IB_DISABLE"),
    ("dgx-h100", "IB_DISABLE=true", DIRECT, ""),
    ("dgx-h100", "NET=socket", SOCKETS, "NET"),
    ("dgx-h100", "NET=Socket IB_DISABLE=1 IB_HCA=none", SOCKETS, "NET IB_DISABLE"),
    ("dgx-h100", "NET=ib", DIRECT, ""),
    ("dgx-h100", "NET=IB IB_DISABLE=1", NONE, "IB_DISABLE"),
    ("dgx-h100", 'NET="IB"', NONE, "NET"),
    ("dgx-h100", "NET=", NONE, "NET"),
    ("dgx-h100", "NET=IBext_v8", DIRECT, ""),
    ("dgx-h100", "NET=IBext_v8 NET_PLUGIN=none", NONE, "NET_PLUGIN"),
    ("dgx-h100", "NET_PLUGIN=none", DIRECT, ""),
    ("dgx-h100", "NET_GDR_LEVEL=0", HOST, "NET_GDR_LEVEL"),
    ("dgx-h100", "NET_GDR_LEVEL=LOC", HOST, "NET_GDR_LEVEL"),
    ("dgx-h100", "NET_GDR_LEVEL=loc", DIRECT, ""),
    ("dgx-h100", "NET_GDR_LEVEL=PIX", HOST, "NET_GDR_LEVEL"),
    ("dgx-h100", "NET_GDR_LEVEL=2", DIRECT, ""),
    ("dgx-h100", "NET_GDR_LEVEL=9", DIRECT, ""),
    ("dgx-h100", "NET_GDR_READ=0", HOST, "NET_GDR_READ"),
    ("dgx-h100", "NET_GDR_READ=yes", HOST, "NET_GDR_READ"),
    ("dgx-h100", "NET_GDR_C2C=0 DMABUF_ENABLE=0 PXN_DISABLE=1", DIRECT, ""),
    ("dgx-h100", "CROSS_NIC=0", DIRECT, ""),
    ("dgx-h100", "CROSS_NIC=0 PXN_DISABLE=1", HOST, "PXN_DISABLE"),
    ("dgx-a100", "CROSS_NIC=0 PXN_DISABLE=1", DIRECT, ""),
    ("dgx-h100", "IB_HCA=mlx5", DIRECT, ""),
    ("dgx-h100", "IB_HCA=", DIRECT, ""),
    ("dgx-h100", "IB_HCA==mlx5_0", "GRRRRRRR", "IB_HCA"),
    ("dgx-h100", "IB_HCA=^=mlx5_3", "GRGGGGGG", "IB_HCA"),
    ("dgx-h100", "IB_HCA==mlx5_1", HOST, "IB_HCA"),
    ("dgx-h100", "IB_HCA=ibp", SOCKETS, "IB_HCA"),
    ("oci-h100", "NETDEVS_POLICY=MAX:1", DIRECT, ""),
    ("oci-h100", "NETDEVS_POLICY=MAX:1 IB_MERGE_NICS=0", DIRECT, "NETDEVS_POLICY"),
    ("one-switch", "NET_GDR_LEVEL=PIX", DIRECT, ""),
    ("every-second", "", "GRGRGRGR", ""),
    ("every-second", "PXN_DISABLE=1", "GHGHGHGH", "PXN_DISABLE"),
    ("every-second", "PXN_DISABLE=2", "GRGRGRGR", ""),
    ("every-second", "PXN_DISABLE=1 NET_GDR_LEVEL=PHB", DIRECT, ""),
    ("every-second", "P2P_DISABLE=1", "GHGHGHGH", "P2P_DISABLE"),
    ("every-second", "P2P_LEVEL=LOC", "GHGHGHGH", "P2P_LEVEL"),
    ("every-second", "P2P_LEVEL=NVL", "GRGRGRGR", ""),
    ("every-second-pcie", "NET_GDR_LEVEL=PHB", DIRECT, ""),
    ("mesh", "", "GRRR", ""),
    ("root-ports", "NET_GDR_LEVEL=SYS", "GGGG", ""),
    ("grace", "", "GGGG", ""),
    ("grace", "NET_GDR_C2C=0", "HHHH", "NET_GDR_C2C"),
    ("grace", "NET_GDR_C2C=0 NET_GDR_LEVEL=PHB", "GGGG", ""),
    ("grace", "NET_GDR_LEVEL=PXB", "HHHH", "NET_GDR_LEVEL"),
    ("grace-one-nic", "", "GRRR", ""),
    ("grace-one-nic", "PXN_C2C=0", "GHHH", "PXN_C2C"),
    ("guest", "", DIRECT, ""),
    ("guest", "NET_GDR_LEVEL=PIX", DIRECT, ""),
    ("guest-named", "", DIRECT, ""),
    ("guest-flat", "NET_GDR_LEVEL=PHB", DIRECT, ""),
    ("hgx-a100-no-nic", "IB_DISABLE=1 NET_GDR_LEVEL=0 NET=Socket", SOCKETS, ""),
    ("hgx-a100-no-nic", "NET=IB", NONE, "NET"),
    ("aws-p4d", "IB_DISABLE=1 IB_HCA=mlx5 NET_GDR_LEVEL=PIX", DIRECT, ""),
    ("aws-p5", "NETDEVS_POLICY=MAX:1 NET=OFI FI_PROVIDER=^tcp", DIRECT, ""),
    ("aws-p5", "NET_PLUGIN=none", SOCKETS, "NET_PLUGIN"),
    ("aws-p6-b200", "NET_PLUGIN=none", NONE, "NET_PLUGIN"),  # it takes the NVSwitches' ports for a network
    ("aws-p5", "NET=Socket", SOCKETS, "NET"),
    ("aws-p5", "FI_PROVIDER=^efa", SOCKETS, "FI_PROVIDER"),
    ("aws-p5", "FI_EFA_USE_DEVICE_RDMA=0", HOST, "FI_EFA_USE_DEVICE_RDMA"),
    ("aws-p5", "NET_GDR_LEVEL=0", HOST, "NET_GDR_LEVEL"),
    ("gcp-a3-mega", "", DIRECT, ""),
    ("gcp-a3-mega", "NET=Socket", SOCKETS, "NET"),
]


@pytest.mark.parametrize("name, variables, expected, named", CASES, ids=[" ".join(case[:2]) for case in CASES])
def test_a_variable_is_judged_by_its_effect(node, paths, launch, name, variables, expected, named):
    capture, env = node(name), settings(variables)
    rows = paths(capture, env)
    assert routes(rows) == expected
    told = launch(capture.folder, {"SLURM_JOB_ID": "1", **env})
    assert {row["subject"] for row in told} == settings(" ".join(f"{word}=" for word in named.split())).keys()
    assert all(any(row["subject"] in path["reason"] for path in rows) for row in told)
    assert expected != NONE or {row["status"] for row in told} == {"fail"}


@pytest.mark.parametrize(
    "name, variables, expected, words",
    [
        ("every-second-pcie", "", "GHGHGHGH", "(PHB)"),
        ("bridged", "", "GRHHGRHH", "(PHB)"),
        ("root-ports", "", "HHHH", "(PHB)"),
        ("root-ports", "NET_GDR_LEVEL=PHB", "GGHH", "(SYS)"),
        ("guest-flat", "", HOST, "no GPU can relay"),
        ("guest", "TOPO_FILE=", HOST, "NCCL_TOPO_FILE is ''"),
        ("guest", "TOPO_FILE=/no/such.xml", HOST, "'/no/such.xml', which cannot be opened"),
    ],
)
def test_gpus_that_are_too_far_from_every_rail_are_named(node, paths, launch, name, variables, expected, words):
    capture, env = node(name), settings(variables)
    assert routes(paths(capture, env)) == expected
    far = [gpu for gpu, route in zip(capture.gpus, expected) if route == "H"]
    assert_only(launch(capture.folder, env), "gpudirect-rdma", "warn", words, ",".join(far))


def test_the_plan_shows_the_ports_among_which_nccl_chooses(node, paths):
    assert [devices(row) for row in paths(node("dgx-a100"), {"NCCL_IB_HCA": "mlx5"})][1:3] == [["mlx5_0", "mlx5_1"], ["mlx5_2", "mlx5_3"]]
    assert [devices(row) for row in paths(node("every-second"))][:2] == [["mlx5_0"], ["mlx5_0", "mlx5_1", "mlx5_2", "mlx5_3"]]
    assert devices(paths(node("dgx-h100"), {"NCCL_IB_DISABLE": "1"})[0]) == []


def test_nvswitch_management_is_no_path(node, paths):
    capture = node("hgx-b200")
    assert [devices(row) for row in paths(capture, {"NCCL_IB_HCA": "mlx5"})] == [[f"mlx5_{i}"] for i in range(8)]
    for i in range(8):
        capture.take_down(f"mlx5_{i}")
    assert routes(paths(capture, {"NCCL_IB_HCA": "=mlx5_0,mlx5_8"})) == NONE


def test_the_table_says_why_and_a_job_of_one_node_has_none(gpupod, node):
    command = ("plan", "--ntasks", 8, "--topology", node("dgx-h100").folder)
    lines = gpupod(*command, env={"NCCL_NET_GDR_LEVEL": "PIX"}, status=0).stdout.splitlines()
    assert lines[-9].split() == ["GPU", "NCCL", "WHY", "PORTS"]
    assert re.fullmatch(r"0000:df:00.0 +host-memory +NCCL_NET_GDR_LEVEL is 'PIX', so .*mlx5_11:1", lines[-1])
    assert "WHY" not in gpupod(*command, "--nodes", 1, status=0).stdout


def test_a_bare_layout_is_taken_to_have_its_drivers(node, paths):
    assert routes(paths(node("every-second").folder / "topology.xml")) == "GRGRGRGR"


def test_only_the_steps_own_gpus_can_relay(node, paths, launch):
    capture = node("every-second")
    assert routes(paths(capture, None, "--gpus", "1,3")) == "HH"
    assert_only(launch(capture.folder, gpus=[1]), "gpudirect-rdma", "warn", "no GPU can relay", capture.gpus[1])
    assert launch(capture.folder, gpus=[1, 6]) == []
    assert launch(capture.folder, gpus=[1], unseen=7) == []


def test_nvlinks_whose_ends_are_not_known_are_taken_to_join_the_gpus(node, paths):
    capture = node("mesh")
    capture.remove("topology.xml")
    assert routes(paths(capture)) == "GRRR"
    capture.record("nvml", "gpus", capture.gpus[3], links_up=0)
    assert routes(paths(capture)) == "GRRH"


def test_idle_rails_are_counted_among_the_steps_own(node, launch):
    folder, env = node("dgx-a100").folder, {"NCCL_IB_HCA": "=mlx5_1"}
    assert_only(launch(folder, env), "rdma-port", "warn", "leave 7 of the GPUs' 8 rails idle")
    assert_only(launch(folder, env, gpus=[0, 1]), "rdma-port", "warn", "leave 1 of the GPUs' 2 rails idle")
    assert launch(folder, env, gpus=[0]) == []
    assert_only(launch(folder, env, gpus=[2]), "rdma-port", "warn", "through host memory")


def test_a_site_may_keep_rails_for_another_use_but_its_loss_of_gpudirect_is_told(node, check, launch):
    capture = node("dgx-a100")
    capture.write("etc/nccl.conf", "NCCL_IB_HCA==mlx5_0,mlx5_2,mlx5_6,mlx5_8\n")
    assert faults(check(capture)) == launch(capture.folder) == []
    capture.write("etc/nccl.conf", "NCCL_IB_DISABLE=1\n")
    assert_only(launch(capture.folder), "gpudirect-rdma", "warn", "it is '1' in /etc/nccl.conf, so NCCL will use sockets")
    assert launch(capture.folder, {"NCCL_IB_DISABLE": "0"}) == []


@pytest.mark.parametrize("name", ["NCCL_MAX_NCHANNELS", "NCCL_MAX_NRINGS", "NCCL_MAX_CTAS"])
def test_too_few_channels_are_no_matter_for_a_launch(node, check, launch, name):
    capture = node("dgx-h100")
    assert_only(check(capture, env={name: "2"}), "gpudirect-rdma", "warn", "leave 6 of the GPUs' 8 rails idle", name)
    assert faults(check(capture, env={name: "8"})) == launch(capture.folder, {name: "2"}) == []


def test_a_job_of_one_node_hears_only_that_nccl_cannot_start(node, launch):
    assert launch(node("dgx-h100").folder, settings("IB_DISABLE=1 NET_GDR_LEVEL=0"), nodes=1) == []
    assert_only(launch(node("hgx-a100-no-nic").folder, settings("NET=IB"), nodes=1), "gpudirect-rdma", "fail", "no network")


@pytest.mark.parametrize("variable", ["P2P_DISABLE=1", "P2P_LEVEL=LOC", "P2P_LEVEL=0"])
def test_turning_nvlink_off_matters_only_to_gpus_that_have_it(node, launch, variable):
    env = settings(variable)
    assert_only(launch(node("dgx-h100").folder, env, nodes=1), "nvlink", "warn", "not over NVLink", *env)
    assert launch(node("dgx-h100").folder, env, gpus=[3]) == launch(node("every-second-pcie").folder, env, nodes=1) == []


def test_no_network_is_not_claimed_of_ports_that_cannot_be_read_or_are_not_needed(node, launch):
    assert launch(node("aws-p6-b200").folder, settings("NET_PLUGIN=none"), nodes=1) == []
    capture = node("dgx-h100")
    capture.make_unreadable("sys/class/infiniband")
    assert launch(capture.folder, settings("NET=IB")) == []


def test_ports_of_another_link_layer_matter_to_a_launch_only_if_nccl_uses_them(node, check, launch):
    capture = node("dgx-h100")
    assert_only(check(capture, env={"NCCL_IB_HCA": "mlx5"}), "rdma-port", "warn", "mixes InfiniBand and RoCE")
    assert_only(launch(capture.folder, {"NCCL_IB_HCA": "=mlx5_1,mlx5_2"}), "rdma-port", "warn", "cannot reach each other")


def test_a_guest_is_paired_by_nccls_default_file_and_its_capture_keeps_it(gpupod, node, check, tmp_path):
    capture = node("guest")
    gpupod("capture", "--root", capture.folder, tmp_path / "copy", status=0)
    for folder in (capture.folder, tmp_path / "copy"):
        tasks = json.loads(gpupod("plan", "--json", "--ntasks", 8, "--topology", folder, status=0).stdout)["tasks"]
        assert [task["nics"] for task in tasks] == [[f"mlx5_{i}:1"] for i in range(8)]
        assert [row for row in check(folder) if row["status"] in ("warn", "fail")] == []


def test_a_bad_default_file_costs_no_placement(node, paths, launch):
    capture = node("guest")
    capture.write(DEFAULT_TOPOLOGY, "\n")
    assert routes(paths(capture)) == HOST
    capture.write(DEFAULT_TOPOLOGY, "<system><cpu")
    assert_only(launch(capture.folder), "gpudirect-rdma", "unknown", "virtualTopology.xml:1")


def test_a_guests_capture_of_the_first_release_does_not_show_the_default_file(node, check):
    capture = node("guest-flat")
    capture.remove("dev")
    assert {row["status"] for row in faults(check(capture))} == {"unknown"}


@pytest.mark.parametrize("line", ["NCCL_IB_DISABLE=1 # SECRET", "NCCL_IB_DISABLE=0x1\r", "NCCL_NET_GDR_READ=false", "NCCL_P2P_LEVEL=LOC"])
def test_a_capture_keeps_the_sites_variables_as_people_type_them(gpupod, node, check, tmp_path, line):
    capture = node("one-switch")
    capture.write("etc/nccl.conf", f"{line}\n")
    gpupod("capture", "--root", capture.folder, tmp_path / "copy", status=0)
    assert [row["subject"] for row in faults(check(tmp_path / "copy")) if row["status"] == "warn"] == [line.split("=")[0]]
    assert "SECRET" not in (tmp_path / "copy/etc/nccl.conf").read_text()


def test_a_file_that_pairs_rails_but_that_nccl_is_not_given_does_not_help_it(node, launch, tmp_path):
    file = node("guest").folder / DEFAULT_TOPOLOGY
    flat = Capture(replace(LAYOUTS["guest"], guest="none").build(), tmp_path / "flat")
    (tmp_path / "conf").write_text(f"[node]\nnccl_topology = {file}\n")
    assert_only(launch(flat.folder, config=tmp_path / "conf"), "gpudirect-rdma", "warn", "not on its PCIe switch")
    assert launch(flat.folder, {"NCCL_TOPO_FILE": str(file)}, config=tmp_path / "conf") == []


def test_a_file_overrides_the_switches_that_the_kernel_shows(node, paths, check, tmp_path):
    capture = node("dgx-h100")
    pair = '<pci busid="0000:1b:00.0" class="0x030200"/><pci busid="0000:18:00.0" class="0x020700"/>'
    (tmp_path / "topo.xml").write_text(f'<system version="1"><cpu numaid="0"><pci busid="ffff:ff:01.0">{pair}</pci></cpu></system>')
    env = {"NCCL_TOPO_FILE": str(tmp_path / "topo.xml"), "NCCL_NET_GDR_LEVEL": "PIX"}
    assert routes(paths(capture, env)) == "GRRRRRRR"
    (tmp_path / "topo.xml").write_text("<system>")
    assert_only(check(capture, env=env), "gpudirect-rdma", "unknown", "topo.xml:1", "NCCL_TOPO_FILE")


@pytest.mark.parametrize(
    "upper, lower, expected",
    [("c010] [1000:a096", "c010] [1000:a064", DIRECT), ("c030] [1000:00b2", "c030] [1000:10b2", DIRECT), ("c030] [1000:00b2", "c030] [1000:00b2", HOST)],
)
def test_broadcoms_two_level_switches_count_as_one(paths, tmp_path, upper, lower, expected):
    machine = Layout(nested=True).build()
    text = machines.write_xml(machine, tmp_path / "node.xml").read_text()
    for depth, ids in ((2, upper), (4, lower)):
        text = re.sub(rf'( depth="{depth}".*\[1000:)c010\] \[0000:0000', rf"\g<1>{ids}", text)
    (tmp_path / "node.xml").write_text(text)
    assert routes(paths(tmp_path / "node.xml", {"NCCL_NET_GDR_LEVEL": "PIX"})) == expected


def test_azures_h200_is_paired_by_the_file_of_its_h100(launch, paths, tmp_path):
    machine = machines.build("azure-ndv5")
    del machine.files["etc/nccl.conf"]
    for gpu in machine.gpus:
        gpu.pci_id = parts.H200.pci_id
    capture = Capture(machine, tmp_path)
    assert [devices(row) for row in paths(capture)] == [[f"mlx5_ib{i}"] for i in range(8)]
    assert launch(capture.folder) == []


def test_the_plan_leaves_out_ports_that_cannot_be_opened(node, paths):
    capture = node("one-switch")
    capture.remove("dev/infiniband/uverbs2")
    assert routes(paths(capture)) == "GGRGGGGG"
    capture.remove("dev/infiniband")
    assert routes(paths(capture)) == SOCKETS and "/dev/infiniband" in paths(capture)[0]["reason"]


def test_without_a_peer_memory_module_the_plan_follows_dmabuf(node, paths):
    capture = node("dgx-h100")
    capture.remove(PEERMEM)
    capture.record(dmabuf=True)
    assert (routes(paths(capture)), routes(paths(capture, {"NCCL_DMABUF_ENABLE": "true"}))) == (DIRECT, HOST)
    capture.record(dmabuf=False)
    assert routes(paths(capture)) == HOST and "neither" in paths(capture)[0]["reason"]


@pytest.mark.parametrize("name, warns", [("aws-p4d", True), ("aws-p5en", True), ("aws-p6-b200", False)])
def test_awss_plugin_leaves_dmabuf_off_on_older_efa(node, launch, name, warns):
    capture = node(name)
    capture.remove("sys/module/efa_nv_peermem")
    for nic in capture.machine.rdma_nics:
        capture.write(pci(nic.address, "p2p"), "\n")
    capture.record(dmabuf=True)
    if warns:
        assert_only(launch(capture.folder), "gpudirect-rdma", "warn", "leaves DMA-BUF off")
    else:
        assert launch(capture.folder) == []
        assert_only(launch(capture.folder, {"OFI_NCCL_DISABLE_DMABUF": "1"}), "gpudirect-rdma", "warn", "host memory")
