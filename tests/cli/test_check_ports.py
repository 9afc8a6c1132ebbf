"""`gpupod check` on ports: which are rails, whether a job can open them, their PCIe paths and their errors."""

import json
import os
import shutil
from pathlib import Path

import pytest

from harness import machines
from harness.cluster import USER
from harness.faults import Capture, pci, port
from harness.findings import assert_only, faults, statuses
from harness.layouts import Layout
from harness.live import live_node
from harness.machines.clouds import efa
from harness.machines.model import Cpus, Device, HostBridge, Machine, Nic, Switch
from harness.machines.parts import A100, H100

EIGHT = [f"mlx5_{i}" for i in range(8)]
GPU, RAIL = "0000:47:00.0", "mlx5_2"  # of an A100 node
UVERBS = "dev/infiniband/uverbs2"


def server(make=H100.infiniband, gpus=4):
    """A small server of no profile's, with a GPU and a rail on each switch. Buses 7 to 15 of each are free."""
    switches = [Switch(16 * i + 1, [make(16 * i + 3, f"mlx5_{i}"), H100.gpu(16 * i + 4)]) for i in range(gpus)]
    hosts = [HostBridge(switch.bus - 1, 0, [switch]) for switch in switches]
    return Machine(Cpus(sockets=1, numa_nodes=1, cores=4), hosts, nvlinks=H100.nvlinks)


def plug(machine, index, *devices):
    machine.host_bridges[index].children[0].children += devices


@pytest.fixture
def rails(gpupod):
    def run(root):
        nics = json.loads(gpupod("topo", "--json", "--topology", getattr(root, "folder", root), status=0).stdout)["nics"]
        return [nic["name"].removesuffix(":1") for nic in nics if nic["role"] == "rail"]

    return run


@pytest.fixture
def replayed(gpupod, check, tmp_path):
    """The rows of a node, which must be those of its capture too."""

    def run(node):
        shutil.rmtree(tmp_path / "saved", ignore_errors=True)
        gpupod("capture", "--root", node.folder, tmp_path / "saved", status=0)
        rows, again = ([row for row in check(root) if row["id"] != "memlock"] for root in (node, tmp_path / "saved"))
        assert rows == again
        return rows

    return run


def details(rows, id):
    return {row["subject"]: row["detail"] for row in rows if row["id"] == id}


def test_nvswitch_management_is_no_rail_and_hides_no_dead_one(replayed, rails, captured, tmp_path):
    """siderolabs/extensions#893"""
    node = captured("hgx-b200")
    assert rails(node) == EIGHT
    node.take_down("mlx5_4")
    rows = replayed(node)
    assert_only(rows, "rdma-port", "fail", "has to use mlx5_5", "mlx5_4")
    assert details(rows, "rdma-port")["mlx5_8"] == "no rail (NVSwitch management)"
    assert {path.read_text() for path in (tmp_path / "saved/sys/devices").rglob("vpd")} == {"SMDL=SW_MNG\n"}


@pytest.mark.parametrize("cards, model", [(2, "15b3:a2dc"), (2, "15b3:1021"), (1, "15b3:a2dc")])
def test_faster_ethernet_cards_do_not_take_the_place_of_infiniband_rails(rails, tmp_path, cards, model):
    machine = Layout(A100, group=2, cards=cards).build()
    for index in range(4):
        card = H100.roce(0xD0 + index, f"mlx5_{100 + index}")
        card.pci_id = model
        plug(machine, index, card)
    assert rails(Capture(machine, tmp_path)) == EIGHT[: 4 * cards]


def test_a_card_that_divides_its_rate_between_two_ports_is_not_slow(check, tmp_path):
    layout = Layout(gpus=4, numa_nodes=1, ports=2, storage=True, nvlink="mesh", guest="none")
    assert statuses(check(Capture(layout.build(), tmp_path)), "rdma-rate") == {"ok"}


def test_a_bluefield_may_stand_in_for_one_rail(check, rails, tmp_path):
    machine = Layout(roce=True).build()
    machine.nic("mlx5_3").pci_id = "15b3:a2dc"
    node = Capture(machine, tmp_path)
    assert (rails(node), faults(check(node))) == (EIGHT, [])


@pytest.mark.parametrize("layout, lost", [(Layout(group=4), 1), (Layout(every=2), 1), (Layout(), 4)])
def test_a_rails_adapter_without_its_rdma_device_is_named(check, tmp_path, layout, lost):
    node = Capture(layout.build(), tmp_path)
    for name in EIGHT[:lost]:
        node.remove(f"sys/class/infiniband/{name}")
    addresses = [node.machine.nic(name).address for name in EIGHT[:lost]]
    assert_only(check(node), "nic-count", "fail", "no RDMA device", ",".join(addresses))


@pytest.mark.parametrize("use", ["uncabled", "front end", "storage"])
def test_one_more_card_where_every_second_gpu_has_a_rail_is_no_fault(check, tmp_path, use):
    machine = Layout(every=2, roce=True).build()
    card = H100.roce(0xD0, "mlx5_100")
    card.active = use != "uncabled"
    if use == "front end":
        card.mtu = 1500
        machine.files["proc/net/route"] = f"{card.netdev}\t00000000\t0100000A\t0003"
    plug(machine, 1, card)
    assert faults(check(Capture(machine, tmp_path))) == []


@pytest.mark.parametrize("sign", ["vpd of one function", "board_id", "max_link_width"])
def test_any_one_sign_tells_nvswitch_management(check, captured, sign):
    node = captured("hgx-b200")
    for function in range(4):
        device, address = f"mlx5_{8 + function}", f"0000:9b:00.{function}"
        node.write(port(device, "rate"), "400 Gb/sec (4X NDR)\n")
        if (sign, function) != ("vpd of one function", 2):
            node.make_unreadable(pci(address, "vpd"))
        if sign != "max_link_width":
            node.write(pci(address, "max_link_width"), "16\n")
        if sign == "board_id":
            node.write(f"sys/class/infiniband/{device}/board_id", "MT_0000001121\n")
    node.remove("sys/class/infiniband/mlx5_4")
    assert_only(check(node), "nic-count", "fail", "lost a rail", "0000:9d:00.0")


def test_nvswitch_management_is_no_rail_in_an_xml_file_or_a_list(check, rails, captured, tmp_path):
    machine = machines.build("hgx-b200")
    machine.nic("mlx5_4").active = False
    assert rails(machines.write_xml(machine, tmp_path / "node.xml")) == EIGHT
    (tmp_path / "conf").write_text(f"[node]\nrails = {' '.join(EIGHT)} mlx5_8\n")
    rows = check(captured("hgx-b200"), "--config", tmp_path / "conf")
    assert_only(rows, "nic-count", "fail", "leads to no other node", "mlx5_8")


def virtual_function(physical, number):
    nic = H100.roce(physical.bus, f"mlx5_{100 + number}", function=number % 8)
    nic.slot, nic.pci_id, nic.physical, nic.netdev = 1 + number // 8 % 31, "15b3:101e", physical, f"vf{number}"
    return nic


def add_device(node, parent, name, netdev="", number=1):
    """An active RoCE port in the folder of `parent`."""
    folder = Path(os.path.realpath(node.folder / parent), "infiniband", name).relative_to(node.folder.resolve())
    attributes = {"state": "4: ACTIVE", "rate": "400 Gb/sec (4X NDR)", "link_layer": "Ethernet"}
    for file, text in (attributes | ({"gid_attrs/ndevs/0": netdev} if netdev else {})).items():
        node.write(f"{folder}/ports/{number}/{file}", f"{text}\n")
    if not (node.folder / folder / "device").exists():
        (node.folder / folder / "device").symlink_to(f"../../../{folder.parent.parent.name}")
        (node.folder / "sys/class/infiniband" / name).symlink_to(f"../../../{folder}")


def test_what_else_sits_on_a_switch_is_no_rail_and_hides_no_dead_one(replayed, rails, tmp_path):
    machine = server(H100.roce)
    dpu, front_end, iwarp = H100.roce(7, "dpu"), H100.roce(8, "front"), H100.roce(9, "irdma0")
    dpu.pci_id = "15b3:a2dc"
    plain = Nic(10, "8086:1563", 0x0200, netdev="eno1")
    data_direct = Device(11, "15b3:2100", 0x0801)
    plug(machine, 0, dpu, front_end, iwarp, plain, data_direct, virtual_function(machine.nic("mlx5_0"), 0))
    node = Capture(machine, tmp_path / "node")
    adapter = pci("0000:03:00.0", "")
    node.write("sys/class/infiniband/irdma0/node_type", "4: RNIC\n")
    node.write("proc/net/route", f"{front_end.netdev}\t00000000\n")
    node.write("sys/class/net/rep0/phys_port_name", "pf0vf0\n")
    add_device(node, adapter, "mlx5_0", number=2)
    add_device(node, adapter, "mlx5_rep", "rep0")
    add_device(node, adapter, "smi0")
    add_device(node, f"{adapter}mlx5_core.sf.2", "mlx5_sf")
    add_device(node, pci(plain.address, ""), "rxe0", "eno1")
    node.write("sys/class/infiniband/rxe0/parent", "eno1\n")

    assert (rails(node), faults(replayed(node))) == (EIGHT[:4], [])
    node.take_down("mlx5_0")
    rows = replayed(node)
    assert_only(rows, "rdma-port", "fail", "has to use mlx5_1", "mlx5_0")
    assert {name: why for name, why in details(rows, "rdma-port").items() if name not in EIGHT} == {
        "mlx5_0:2": "no rail (a representor)",
        "mlx5_rep": "no rail (a representor)",
        "mlx5_sf": "no rail (a scalable function)",
        "smi0": "no rail (subnet management)",
        "mlx5_100": "no rail (a virtual function)",
        "dpu": "no rail (storage or front end)",
        "front": "no rail (storage or front end)",
        "irdma0": "no rail (iWARP)",
        "rxe0": "no rail (Soft-RoCE)",
    }


def test_hundreds_of_virtual_functions_crowd_out_no_adapter(check, rails, tmp_path):
    machine = server(H100.roce, gpus=2)
    for index, physical in enumerate(machine.rdma_nics):
        plug(machine, index, *(virtual_function(physical, number) for number in range(130 * index, 130 * index + 130)))
    machine.nic("mlx5_1").name = "mlx5_999"
    node = Capture(machine, tmp_path)
    assert rails(node) == rails(node.folder / "topology.xml") == ["mlx5_0", "mlx5_999"]
    assert faults(check(node)) == []


def test_virtual_functions_are_the_rails_where_their_adapters_are_out_of_sight(check, rails, tmp_path):
    machine = server(H100.roce)
    for index, physical in enumerate(machine.rdma_nics):
        plug(machine, index, virtual_function(physical, index))
        physical.name = ""
    node = Capture(machine, tmp_path)
    assert (rails(node), faults(check(node))) == ([f"mlx5_10{i}" for i in range(4)], [])


def test_a_management_nics_iwarp_hides_no_missing_driver(check, tmp_path):
    machine = server()
    for nic in machine.rdma_nics:
        nic.name = ""
    plug(machine, 0, Nic(7, "8086:37d2", 0x0200, name="irdma0", netdev="eno1"))
    node = Capture(machine, tmp_path)
    node.write("sys/class/infiniband/irdma0/node_type", "4: RNIC\n")
    assert_only(check(node), "nic-count", "warn", "has no RDMA device")


@pytest.mark.parametrize("name", ["dgx-h100", "every second"])
def test_a_lost_gpu_is_no_lost_rail(check, tmp_path, name):
    machine = server(gpus=8) if name == "every second" else machines.build(name)
    if name == "every second":
        machine.remove(*machine.rdma_nics[1::2])
    machine.remove(machine.gpus[3])
    rows = check(Capture(machine, tmp_path))
    assert statuses(rows, "nic-count") == {"ok"}
    assert statuses(rows, "rdma-port") <= {"ok", "skipped"}


def test_an_efa_is_down_when_its_netdev_has_no_carrier(replayed, check, tmp_path):
    machine = server(lambda bus, name: efa(bus, 1))
    for index in range(4):
        plug(machine, index, efa(16 * index + 7, 1))
    machine.nic("rdmap3s0").netdev = "eth1"
    node = Capture(machine, tmp_path / "node")
    assert faults(check(node)) == []
    node.write("sys/class/net/eth1/operstate", "down\n")
    node.write("sys/class/net/eth1/carrier", "0\n")
    assert_only(replayed(node), "rdma-port", "fail", "(no carrier), so GPU 0000:04:00.0 has to use rdmap7s0", "rdmap3s0")
    node.write("sys/class/net/eth1/flags", "0x1002\n")  # set down
    assert faults(replayed(node)) == []


@pytest.fixture
def node(captured):
    return captured("hgx-a100-roce")


def test_missing_verbs_devices(replayed, check, node):
    """pytorch/pytorch#111424"""
    node.remove(UVERBS)
    assert_only(replayed(node), "rdma-access", "fail", f"/{UVERBS} does not exist", RAIL)
    node.remove("dev/infiniband")
    assert len(faults(check(node))) == 8
    node.remove("sys/class/infiniband_verbs")
    rows = replayed(node)
    assert_only(rows, "rdma-access", "fail", "no uverbs device")
    assert "modprobe ib_uverbs" in faults(rows)[0]["fix"]
    node.remove("dev")
    assert_only(replayed(node), "rdma-access", "unknown")


def test_devices_that_were_not_recorded_or_do_not_matter(check, node, tmp_path):
    node.remove("dev/infiniband/uverbs4")  # of a storage port
    assert faults(check(node)) == []
    node.make_unreadable("sys/class/infiniband_verbs/uverbs2/ibdev")
    assert_only(check(node), "rdma-access", "unknown", subject=RAIL)

    # The first release saved of /dev just what a profile requires.
    node.remove("dev/infiniband")
    node.remove("sys/class/infiniband_verbs")
    (tmp_path / "lab.conf").write_text("[profile]\nformat = 1\nrequired_paths = /dev/nvidiactl\n")
    (tmp_path / "conf").write_text(f"[node]\nprofile = lab\nprofile_dir = {tmp_path}\n")
    assert statuses(check(node, "--config", tmp_path / "conf"), "rdma-access") == {"unknown"}


@pytest.mark.parametrize("mode", [0o600, 0o660])
def test_a_device_that_only_root_can_open(gpupod, replayed, node, ordinary_user, mode):
    (node.folder / UVERBS).chmod(mode)
    try:
        result = gpupod("check", "--json", "--root", node.folder, user=USER.pw_uid, group=USER.pw_gid, extra_groups=[], status=1)
        assert_only(json.loads(result.stdout)["checks"], "rdma-access", "fail", "the user may not open", RAIL)
        assert_only(replayed(node), "rdma-access", "fail", "only root may open", RAIL)
    finally:
        (node.folder / UVERBS).chmod(0o644)


def bridges_above(node, address):
    """Nearest first."""
    return [part for part in reversed(Path(os.path.realpath(node.folder / pci(address, ""))).parts[:-1]) if "." in part[-2:]]


def train(node, addresses, width=None, speed=None):
    for address in addresses:
        if width:
            node.write(pci(address, "current_link_width"), f"{width}\n")
        if speed:
            node.write(pci(address, "current_link_speed"), f"{speed} GT/s PCIe\n")


@pytest.mark.parametrize("level, served", [(1, f"GPU {GPU}"), (3, f"GPU {GPU}"), (5, f"GPU {GPU},0000:4e:00.0 and mlx5_2 +1")])
def test_a_narrow_link_above_a_gpu_is_named_once(check, node, level, served):
    lower, upper = bridges_above(node, GPU)[level : level + 2]
    train(node, [lower, upper], width=4)
    rows = check(node)
    assert_only(rows, "pcie-link", "fail", f"x4, not x16; it joins this switch to port {upper}, and serves {served}", lower)
    node.write(pci(upper, "max_link_width"), "4\n")
    assert faults(check(node)) == []


def test_links_that_only_look_degraded(check, node):
    train(node, bridges_above(node, GPU)[0:5:2], width=1, speed=2.5)  # what downstream ports say counts for nothing
    train(node, bridges_above(node, node.machine.nvswitches[0].address)[:2], width=1)
    train(node, [address for gpu in node.gpus for address in (gpu, bridges_above(node, gpu)[1])], speed=2.5)
    assert faults(check(node)) == []
    train(node, bridges_above(node, GPU)[1:2], width=1)
    node.write("proc/cpuinfo", "flags : fpu hypervisor\n")
    assert faults(check(node)) == []
    node.mend()
    train(node, node.gpus, width=1)
    node.write("proc/cpuinfo", "Features : fp\n")
    assert faults(check(node)) == []


def test_a_slow_switch_and_a_narrow_card_with_two_ports(check, node, captured):
    uplink = bridges_above(node, GPU)[5]
    train(node, [uplink], speed=8)
    assert_only(check(node), "pcie-link", "warn", "8 GT/s, not 16", uplink)
    node = captured("oci-h100")
    train(node, ["0000:0c:00.0", "0000:0c:00.1"], width=8)
    assert_only(check(node), "pcie-link", "fail", "x8, not x16", "mlx5_0")


def test_one_of_a_gpus_two_rails_is_named_by_the_right_check(check, captured):
    node = captured("oci-h100")
    node.write(port("mlx5_4", "rate"), "100 Gb/sec (2X HDR)\n")
    assert_only(check(node), "rdma-rate", "fail", subject="mlx5_4")
    node.take_down("mlx5_4")
    assert_only(check(node), "rdma-port", "fail", subject="mlx5_4")


def on_every_nic(change):
    return lambda node: [change(node, nic) for nic in node.machine.rdma_nics]


def with_mtu(mtu, verbs_mtu):
    return on_every_nic(
        lambda node, nic: (
            node.write(f"sys/class/net/{nic.netdev}/mtu", f"{mtu}\n"),
            node.record("ports", f"{nic.name}:1", verbs_mtu=verbs_mtu),
        )
    )


UNIFORM = [
    ("dgx-h100", "rdma-rate", on_every_nic(lambda node, nic: node.write(port(nic.name, "rate"), "200 Gb/sec (4X HDR)\n"))),
    ("hgx-a100-roce", "pcie-link", on_every_nic(lambda node, nic: train(node, [nic.address], speed=8))),
    ("hgx-a100-roce", "pcie-link", lambda node: train(node, node.gpus, width=8)),
    ("hgx-a100-roce", "roce-pfc", on_every_nic(lambda node, nic: node.record("ports", f"{nic.name}:1", pfc_mask=0))),
]


@pytest.mark.parametrize("name, id, change", UNIFORM)
def test_a_uniform_choice_is_only_a_warning(check, captured, name, id, change):
    node = captured(name)
    change(node)
    assert_only(check(node), id, "warn")


def test_a_uniform_mtu_is_fine_only_if_it_fits_full_packets(check, node):
    with_mtu(1500, 1024)(node)
    assert_only(check(node), "roce-mtu", "fail", "verbs MTU is 1024")
    with_mtu(4200, 4096)(node)
    assert faults(check(node)) == []


def count(node, device=RAIL, **totals):
    for name, total in totals.items():
        node.write(port(device, f"{'hw_' if name.endswith('timeout_err') else ''}counters/{name}"), f"{total}\n")


@pytest.mark.parametrize(
    "totals, earlier, status, words",
    [
        ({"link_downed": 2, "symbol_error": 40, "local_ack_timeout_err": 10**12}, None, "ok", "link_downed is 2"),
        ({"symbol_error": 65535}, None, "ok", "counts no more"),
        ({"link_downed": 57, "symbol_error": 3}, None, "warn", "link_downed is 57"),
        ({"link_downed": 57}, {"age_s": 1800, "link_downed": 57}, "ok", "link_downed is 57"),
        ({"link_downed": 3}, {"age_s": 290, "link_downed": 2}, "warn", "rose by 1, to 3, within 5 min"),
        ({"link_downed": 255}, {"age_s": 290, "link_downed": 250}, "fail", "link_downed rose by 5"),
        ({"link_downed": 1}, {"age_s": 290, "link_downed": 9}, "ok", "link_downed is 1"),  # reset
        ({"link_downed": 6}, {"age_s": 86400, "link_downed": 1}, "ok", "link_downed is 6"),
        ({"link_downed": 200}, {"age_s": 86400, "link_downed": 1}, "warn", "rose by 199"),
        ({"symbol_error": 30}, {"age_s": 2, "symbol_error": 0}, "ok", "symbol_error is 30"),
        ({"symbol_error": 5000}, {"age_s": 2, "symbol_error": 0}, "fail", "symbol_error rose by 5000"),
        ({"local_ack_timeout_err": 10**12}, {"age_s": 60, "local_ack_timeout_err": 0}, "warn", "rose by"),
        ({"symbol_error": "N/A (no PMA)"}, None, "unknown", "symbol_error cannot be read"),
    ],
)
def test_error_counters(check, node, totals, earlier, status, words):
    count(node, **totals)
    count(node, "mlx5_4", link_downed=200)  # no rail
    if earlier:
        node.record("ports", f"{RAIL}:1", earlier_counters={"newer": earlier})
    rows = check(node)
    (row,) = (row for row in rows if (row["id"], row["subject"]) == ("rdma-errors", RAIL))
    assert row["status"] == status and words in row["detail"]
    assert faults(rows) == ([] if status == "ok" else [row])


def test_a_live_node_is_judged_by_roots_earlier_sample(check, prefix, tmp_path, private_mounts):
    machine = server()
    plug(machine, 0, H100.nvswitch(7))
    with live_node(Capture(machine, tmp_path / "node")) as node:

        def errors():
            rows = json.loads(node.run(prefix / "bin/gpupod", "check", "--json").stdout)["checks"]
            return [(row["subject"], row["status"]) for row in faults(rows) if row["id"] == "rdma-errors"]

        count(node.capture, link_downed=5)
        node.capture.take_down("mlx5_1")
        assert errors() == []
        node.capture.write(port("mlx5_1", "state"), "4: ACTIVE\n")
        count(node.capture, "mlx5_1", link_downed=4)
        assert errors() == []
        count(node.capture, link_downed=9)
        count(node.capture, "mlx5_1", link_downed=5)
        assert errors() == errors() == [("mlx5_1", "warn"), (RAIL, "fail")]
        assert node.run(prefix / "bin/gpupod", "capture", tmp_path / "saved").returncode == 0
        assert "link_downed rose by 4" in details(check(tmp_path / "saved"), "rdma-errors")[RAIL]
        (node.cache / "counters").unlink()  # as a reboot does
        assert errors() == []
