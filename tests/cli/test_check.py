"""`gpupod check`: each check's good, bad and unreadable cases, on replayed trees."""

import json

import pytest

from harness import machines
from harness.cluster import USER
from harness.faults import LIMITS, PEERMEM, PID_FILE, Capture, limits, pci, port
from harness.findings import assert_only, faults, statuses

IDS = {
    *("gpu-count", "gpu-health", "fabric-manager", "nvlink", "nic-count", "rdma-port", "rdma-access", "rdma-rate", "rdma-errors"),
    *("gpudirect-rdma", "gpudirect-storage", "roce-gid", "roce-mtu", "roce-pfc", "pcie-link", "pcie-acs", "memlock"),
}
GPU, RAIL, RAIL_PCI = "0000:47:00.0", "mlx5_2", "0000:4b:00.0"
MTU = "sys/class/net/{netdev}/mtu"
DRIVER = "proc/driver/nvidia/version"
INFORMATION = f"proc/driver/nvidia/gpus/{GPU}/information"
CUFILE = "etc/cufile.json"
CLOSED_DRIVER = "NVRM version: NVIDIA UNIX x86_64 Kernel Module  535.183.01\n"
EMPTY_GID = ":".join(["0000"] * 8)
IPV6_GID = "2001:0db8:0000:0000:0000:0000:0000:0001"
DSCP_26_TO_3 = "0" * 26 + "3" + "0" * 37


@pytest.fixture
def node(captured):
    """An A100 node with RoCE rails and no profile of its own."""
    return captured("hgx-a100-roce")


def write(path, text):
    return lambda node: node.write(path.format(netdev=node.machine.nic(RAIL).netdev), text)


def remove(path):
    return lambda node: node.remove(path)


def record(*keys, **answers):
    return lambda node: node.record(*keys, **answers)


def cufile(**properties):
    return write(CUFILE, "// a comment\n" + json.dumps({"properties": properties}))


def acs(control):
    return lambda node: node.set_acs(node.port_above(GPU), control)


def test_every_check_passes_on_a_healthy_node(check, node):
    rows = check(node)
    assert faults(rows) == []
    assert {row["id"] for row in rows if row["status"] == "ok"} == IDS
    assert all(list(row) == ["id", "subject", "status", "detail", "fix"] for row in rows)


GPFS = write("proc/mounts", "fs0 /gpfs gpfs rw 0 0\n")
NO_PEERMEM = remove(PEERMEM)
NO_NVIDIA_FS = remove("proc/driver/nvidia-fs")
NVML_GPU = ("nvml", "gpus", GPU)
DCB = ("ports", f"{RAIL}:1")
NO_IPV4 = [write(port(RAIL, f"gids/{index}"), EMPTY_GID) for index in (2, 3)]

BAD = [
    ("gpu-count", "fail", GPU, "has 7 of 8", [remove(f"proc/driver/nvidia/gpus/{GPU}")]),
    ("gpu-count", "fail", GPU, "fallen off the bus", [record(*NVML_GPU, lost=True)]),
    ("gpu-count", "fail", "node", "driver is not loaded", [remove("proc/driver/nvidia")]),
    ("fabric-manager", "fail", None, "stale", [Capture.stop_fabric_manager]),
    ("fabric-manager", "fail", None, "stale", [write("proc/2417/comm", "bash\n")]),
    ("fabric-manager", "fail", None, "not running", [Capture.stop_fabric_manager, remove(PID_FILE)]),
    ("fabric-manager", "fail", GPU, "has not joined", [record(*NVML_GPU, fabric="not-started")]),
    ("fabric-manager", "fail", GPU, "failed to join", [record(*NVML_GPU, fabric="failed")]),
    ("fabric-manager", "warn", GPU, "still joining", [record(*NVML_GPU, fabric="in-progress")]),
    ("nvlink", "fail", GPU, "11 of 12", [record(*NVML_GPU, links_up=11)]),
    ("nvlink", "warn", GPU, "others have 12", [record(*NVML_GPU, links_up=8), remove("proc/driver/nvidia-nvswitch")]),
    ("nic-count", "fail", f"{GPU},0000:4e:00.0", "lost a rail", [remove(f"sys/class/infiniband/{RAIL}")]),
    ("rdma-port", "fail", RAIL, f"(DOWN, Polling), so GPU {GPU} has to use mlx5_3", [lambda n: n.take_down(RAIL)]),
    ("rdma-rate", "warn", RAIL, "100 Gb/s, where others have 200", [write(port(RAIL, "rate"), "100 Gb/sec (2X HDR)")]),
    ("gpudirect-rdma", "fail", None, "lacks DMA-BUF", [Capture.lose_gpudirect]),
    ("gpudirect-rdma", "fail", None, "open kernel", [NO_PEERMEM, record(dmabuf=True), write(DRIVER, CLOSED_DRIVER)]),
    ("gpudirect-rdma", "unknown", None, "cannot be confirmed", [NO_PEERMEM]),
    ("pcie-link", "fail", GPU, "x8, not x16", [write(pci(GPU, "current_link_width"), "8\n")]),
    ("pcie-link", "fail", RAIL, "x4, not x16", [write(pci(RAIL_PCI, "current_link_width"), "4\n")]),
    ("pcie-link", "warn", RAIL, "8 GT/s, not 16", [write(pci(RAIL_PCI, "current_link_speed"), "8 GT/s\n")]),
    ("pcie-link", "warn", GPU, "2.5 GT/s, not 16", [write(pci(GPU, "current_link_speed"), "2.5 GT/s PCIe\n")]),
    ("pcie-acs", "fail", None, "through the CPU", [acs(0x1D)]),
    ("pcie-acs", "fail", None, "through the CPU", [acs(0x08)]),
    ("pcie-acs", "warn", None, "source validation", [acs(0x01)]),
    ("pcie-acs", "warn", "iommu", "translates", [write("sys/kernel/iommu_groups/4/x", ""), write("proc/cmdline", "ro")]),
    ("roce-gid", "fail", RAIL, "no RoCE v2 GID", NO_IPV4),
    ("roce-gid", "fail", RAIL, "no RoCE v2 GID", [write(port(RAIL, "gid_attrs/types/3"), "IB/RoCE v1\n")]),
    ("roce-gid", "warn", RAIL, "is IPv6", [write(port(RAIL, "gids/3"), IPV6_GID)]),
    ("roce-mtu", "fail", RAIL, "MTU 1500, not 9000", [write(MTU, "1500\n"), record(*DCB, verbs_mtu=1024)]),
    ("roce-mtu", "fail", RAIL, "verbs MTU is 2048", [write(MTU, "4191\n"), record(*DCB, verbs_mtu=0)]),
    ("roce-mtu", "warn", RAIL, "verbs MTU is 4096", [write(MTU, "4192\n"), record(*DCB, verbs_mtu=0)]),
    ("roce-mtu", "fail", RAIL, "verbs MTU is 1024, not 4096", [record(*DCB, verbs_mtu=1024)]),
    ("roce-pfc", "warn", RAIL, "PFC is off", [record(*DCB, pfc_mask=0)]),
    ("roce-pfc", "warn", RAIL, "priority 0, but PFC is on only for 3", [record(*DCB, pfc_mask=8)]),
    ("gpudirect-storage", "fail", "nvidia-fs", "cuFile will fail", [NO_NVIDIA_FS]),
    ("gpudirect-storage", "warn", "nvidia-fs", "host memory", [NO_NVIDIA_FS, cufile(allow_compat_mode=True)]),
    ("gpudirect-storage", "warn", None, "force_compat_mode", [cufile(force_compat_mode=True)]),
    ("gpudirect-storage", "warn", None, "does not exist", [remove(CUFILE)]),
    ("gpudirect-storage", "warn", None, "no rdma_dev_addr_list", [GPFS, cufile(rdma_dev_addr_list=[])]),
    ("gpudirect-storage", "warn", None, "2 of the 3", [GPFS, cufile(rdma_dev_addr_list=["10.0.0.1", "mlx5_4", None])]),
    ("memlock", "warn", None, "64 KiB", [write(LIMITS, limits(65536))]),
]


@pytest.mark.parametrize("id, status, subject, words, changes", BAD, ids=[f"{case[0]} {case[3]}" for case in BAD])
def test_a_fault_is_found_by_its_check_alone(check, node, id, status, subject, words, changes):
    for change in changes:
        change(node)
    assert_only(check(node), id, status, words, subject)


HARMLESS = {
    "dmabuf": [NO_PEERMEM, record(dmabuf=True)],
    "nv_peer_mem": [NO_PEERMEM, write("sys/kernel/mm/memory_peers/nv_mem/version", "1.3-0\n")],
    "fabric manager without a pid file": [remove(PID_FILE)],
    "mig": [record(*NVML_GPU, links_up=0, mig=True)],
    "storage port down": [lambda node: node.take_down("mlx5_4")],
    "acs in a virtual machine": [acs(0x1D), write("proc/cpuinfo", "flags : fpu hypervisor\n")],
    "iommu passthrough": [write(pci("0000:0c:00.0", "iommu_group/type"), "identity\n")],
    "a slot narrower than its card": [
        write(pci(RAIL_PCI, "current_link_width"), "8\n"),
        lambda node: node.write(pci(node.port_above(RAIL_PCI), "max_link_width"), "8\n"),
    ],
    "forced traffic class": [
        record(*DCB, pfc_mask=8, dscp_priorities=DSCP_26_TO_3),
        write(f"sys/class/infiniband/{RAIL}/tc/1/traffic_class", "Global tclass=106\n"),
    ],
    "p2pdma": [NO_NVIDIA_FS, cufile(use_pci_p2pdma=True)],
    "no gpudirect storage": [NO_NVIDIA_FS, remove(CUFILE)],
    "spectrum scale": [GPFS, cufile(rdma_dev_addr_list=["10.0.0.1"])],
}


@pytest.mark.parametrize("case", HARMLESS)
def test_what_only_looks_like_a_fault(check, node, case):
    for change in HARMLESS[case]:
        change(node)
    assert faults(check(node)) == []


SOURCES = [
    ("gpu-count", INFORMATION),
    ("fabric-manager", PID_FILE),
    ("nvlink", "capture.json"),
    ("roce-pfc", "capture.json"),
    ("rdma-port", port(RAIL, "state")),
    ("rdma-port", port(RAIL, "link_layer")),
    ("rdma-rate", port(RAIL, "rate")),
    ("gpudirect-rdma", PEERMEM),
    ("pcie-link", pci(GPU, "current_link_width")),
    ("pcie-link", pci(GPU, "max_link_speed")),
    ("pcie-link", pci(RAIL_PCI, "current_link_speed")),
    ("pcie-acs", pci("{bridge}", "config")),
    ("roce-gid", port(RAIL, "gids/3")),
    ("roce-gid", port(RAIL, "gid_attrs/types/3")),
    ("roce-mtu", MTU),
    ("gpudirect-storage", CUFILE),
    ("gpudirect-storage", "proc/driver/nvidia-fs/version"),
    ("memlock", LIMITS),
]
DAMAGE = {
    "empty": lambda good: b"",
    "garbled": lambda good: b"\xff\xfe%s%n?" * 3,
    "zeros": lambda good: bytes(min(len(good), 64)),
    "huge": lambda good: b"\xff" * (2 << 20),
    "unreadable": None,
}


@pytest.mark.parametrize("id, path", SOURCES)
def test_a_damaged_file_gives_unknown(check, node, id, path):
    path = path.format(netdev=node.machine.nic(RAIL).netdev, bridge=node.port_above(GPU))
    for name, damage in DAMAGE.items():
        if damage:
            node.write(path, damage((node.folder / path).read_bytes()))
        else:
            node.make_unreadable(path)
        rows = check(node)
        assert "unknown" in statuses(rows, id), name
        assert {row["status"] for row in faults(rows)} == {"unknown"}, name
        node.mend()


@pytest.mark.parametrize(
    "id, path, length",
    [
        ("rdma-port", port(RAIL, "state"), 6),
        ("rdma-rate", port(RAIL, "rate"), 2),
        ("pcie-link", pci(RAIL_PCI, "current_link_speed"), 4),
        ("pcie-acs", pci("{bridge}", "config"), 64),  # all that the kernel shows to an ordinary user
        ("pcie-acs", pci("{bridge}", "config"), 0x14C),
        ("roce-gid", port(RAIL, "gids/3"), 37),
        ("gpu-count", INFORMATION, 40),
        ("gpudirect-storage", CUFILE, 60),
        ("nvlink", "capture.json", 200),
        ("memlock", LIMITS, 68),
    ],
)
def test_a_truncated_file_gives_unknown(check, node, id, path, length):
    path = path.format(bridge=node.port_above(GPU))
    node.write(path, (node.folder / path).read_bytes()[:length])
    assert "unknown" in statuses(check(node), id)


@pytest.mark.parametrize("id, path", [("nic-count", "sys/class/infiniband"), ("gpu-count", "proc/driver/nvidia/gpus")])
def test_a_folder_that_cannot_be_listed_gives_unknown(check, node, id, path):
    node.make_unreadable(path)
    assert statuses(check(node), id) == {"unknown"}


def test_what_an_ordinary_user_cannot_read_is_unknown(gpupod, node, ordinary_user):
    config = node.folder / pci(node.port_above(GPU), "config")
    config.chmod(0o600)
    try:
        result = gpupod("check", "--json", "--root", node.folder, user=USER.pw_uid, status=0)
    finally:
        config.chmod(0o644)
    (row,) = faults(json.loads(result.stdout)["checks"])
    assert (row["id"], row["status"], row["fix"]) == ("pcie-acs", "unknown", "run `gpupod check` as root")


def test_acs_and_the_iommu_are_reported_apart_from_the_module(check, node):
    """NVIDIA/nccl#1737"""
    bridge = node.port_above(RAIL_PCI)
    node.set_acs(bridge, 0x1D)
    node.write(pci("0000:0c:00.0", "iommu_group/type"), "DMA-FQ\n")
    rows = check(node)
    assert statuses(rows, "gpudirect-rdma") == {"ok"}
    assert [(row["subject"], row["status"]) for row in faults(rows)] == [(bridge, "fail"), ("iommu", "warn")]


def test_a_site_that_lists_few_rails_needs_the_relay(check, node, tmp_path):
    (tmp_path / "conf").write_text("[node]\nrails = mlx5_0, mlx5_1\n")
    assert faults(check(node, "--config", tmp_path / "conf")) == []
    rows = check(node, "--config", tmp_path / "conf", env={"NCCL_PXN_DISABLE": "1"})
    assert_only(rows, "gpudirect-rdma", "warn", "for 6 of 8 GPUs", "NCCL_PXN_DISABLE")


def test_a_listed_rail_that_is_missing_or_down(check, node, tmp_path):
    (tmp_path / "conf").write_text("[node]\nrails = mlx5_0 mlx5_1 mlx5_2 mlx5_3 mlx5_6 mlx5_7 mlx5_8 mlx5_9 mlx5_99\n")
    assert_only(check(node, "--config", tmp_path / "conf"), "nic-count", "fail", "the site lists it", "mlx5_99")


def test_a_dgx_is_held_to_its_profile(check, captured, tmp_path):
    node = captured("dgx-h100")
    for nic in node.machine.rdma_nics:
        node.write(port(nic.name, "rate"), "200 Gb/sec (4X HDR)\n")
    assert_only(check(node), "rdma-rate", "warn", "where a dgx-h100 has 400")

    machine = machines.build("dgx-h100")
    machine.remove(machine.gpus[3])
    assert "7 GPUs, where a dgx-h100 has 8" in faults(check(Capture(machine, tmp_path / "seven")))[0]["detail"]


def test_oci_has_its_own_mtu_and_priorities(check, captured):
    node = captured("oci-h100")
    node.record("ports", "mlx5_0:1", pfc_mask=0b1000)
    assert_only(check(node), "roce-pfc", "fail", "where a oci-roce has 0,5", "mlx5_0")


def test_a_port_without_a_subnet_manager(check, captured):
    node = captured("hgx-a100")
    node.write(port(RAIL, "state"), "2: INIT\n")
    (row,) = faults(check(node))
    assert "subnet manager" in row["fix"]


def test_adapters_without_a_driver(check, captured):
    node = captured("hgx-a100")
    node.remove("sys/class/infiniband")
    assert statuses(check(node), "nic-count") == {"warn"}


@pytest.mark.parametrize(
    "variable, value, status, words",
    [
        ("NCCL_IB_HCA", "mlx5", "ok", "12 active"),
        ("NCCL_IB_HCA", "^mlx5_1", "warn", "leave 1 of the GPUs' 8 rails idle"),
        ("NCCL_IB_HCA", "^mlx5_4,mlx5_10", "ok", "10 active"),
        ("NCCL_IB_HCA", "=mlx5_1:1:0", "warn", "leave 7 of"),
        ("NCCL_IB_HCA", "^=mlx5_4,mlx5_5", "ok", "10 active"),
        ("NCCL_IB_HCA", "mlx5,ibp", "ok", "12 active"),
        ("NCCL_IB_HCA", "=mlx5", "fail", "matches no active device"),
        ("NCCL_IB_HCA", "mlx5_0:2", "fail", "matches no active device"),
        ("NCCL_IB_HCA", "^mlx5", "fail", "matches no active device"),
        ("NCCL_IB_HCA", '"mlx5_0"', "fail", "matches no active device"),
        ("NCCL_IB_HCA", "=mlx5_0, mlx5_1", "warn", "entry ' mlx5_1' matches no device"),
        ("NCCL_IB_HCA", "=mlx5_4", "warn", "none of the GPUs' rails"),
        ("NVSHMEM_HCA_LIST", "mlx5_0:1,mlx5_1", "ok", "2 active"),
        ("NVSHMEM_HCA_LIST", "mlx5", "fail", "matches no active device"),
        ("NVSHMEM_HCA_LIST", "=mlx5_0:1", "fail", "matches no active device"),
        ("UCX_NET_DEVICES", "mlx5_4:1", "ok", "1 active"),
        ("UCX_NET_DEVICES", "all", "ok", "selects"),
        ("UCX_NET_DEVICES", "lo", "ok", "selects lo"),
        ("UCX_NET_DEVICES", "mlx4_0:1", "fail", "matches no active device"),
        ("NCCL_SOCKET_IFNAME", "en", "ok", "selects en"),
        ("NCCL_SOCKET_IFNAME", "^docker,lo", "ok", "selects en"),
        ("NCCL_SOCKET_IFNAME", "=en", "fail", "matches no running interface"),
        ("NCCL_SOCKET_IFNAME", "eth0", "fail", "matches no running interface"),
    ],
)
def test_a_users_list_is_matched_as_its_library_does(check, node, variable, value, status, words):
    (row,) = (row for row in check(node, env={variable: value}) if row["subject"] == variable)
    assert row["status"] == status
    assert words in row["detail"]


def test_a_list_of_dead_ports_or_mixed_link_layers(check, node):
    node.take_down("mlx5_4")
    assert_only(check(node, env={"NCCL_IB_HCA": "=mlx5_4"}), "rdma-port", "fail", "no active device")
    assert_only(check(node, env={"NCCL_IB_HCA": "=mlx5_4", "NCCL_IB_DISABLE": "1"}), "gpudirect-rdma", "warn", "sockets")
    node.write(port("mlx5_5", "link_layer"), "InfiniBand\n")
    assert_only(check(node, env={"NCCL_IB_HCA": "mlx5"}), "rdma-port", "warn", "mixes InfiniBand and RoCE")


def test_a_setting_in_nccl_conf_is_judged_too(check, node):
    node.write("etc/nccl.conf", "NCCL_IB_HCA=ibp\n")
    assert_only(check(node), "rdma-port", "fail", "'ibp'")


@pytest.mark.parametrize(
    "index, status, words",
    [("1", "warn", "link-local"), ("0x2", "warn", "RoCE v1"), ("7", "fail", "empty"), ("999", "fail", "empty")],
)
def test_the_right_gid_index_is_reported(check, node, index, status, words):
    """NVIDIA/nccl#769"""
    rows = check(node, env={"NCCL_IB_GID_INDEX": index})
    assert_only(rows, "roce-gid", status, words)
    assert faults(rows)[0]["detail"].endswith("at index 3")
    assert faults(check(node, env={"NCCL_IB_GID_INDEX": "3"})) == []


def test_pfc_is_judged_on_the_traffics_priority(check, node):
    for nic in node.machine.rdma_nics:
        node.record("ports", f"{nic.name}:1", pfc_mask=8, dscp_priorities=DSCP_26_TO_3)
    assert faults(check(node, env={"NCCL_IB_TC": "106"})) == []
    assert_only(check(node, env={"NCCL_IB_TC": "41"}), "roce-pfc", "warn", "class 41 goes to priority 0")


def test_dmabuf_does_not_help_a_user_who_turns_it_off(check, node):
    node.remove(PEERMEM)
    node.record(dmabuf=True)
    assert_only(check(node, env={"NCCL_DMABUF_ENABLE": "0"}), "gpudirect-rdma", "fail", "NCCL_DMABUF_ENABLE")


def make_tree(root, files):
    for path, text in files.items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_text(f"{text}\n")
    return root


def hand_made_port(device, state="4: ACTIVE", link_layer="InfiniBand"):
    files = {"state": state, "rate": "200 Gb/sec (4X HDR)", "link_layer": link_layer}
    return {port(device, name): text for name, text in files.items()}


def test_a_tree_of_nothing_but_ports(check, tmp_path):
    roce = {
        port("mlx5_2", "gids/3"): "0000:0000:0000:0000:0000:ffff:0a00:0001",
        port("mlx5_2", "gid_attrs/types/3"): "RoCE v2",
        "sys/class/infiniband/mlx5_2/device/net/eth2/type": 1,
        "sys/class/net/eth2/mtu": 1500,
    }
    ports = hand_made_port("mlx5_0") | hand_made_port("mlx5_1", "1: DOWN") | hand_made_port("mlx5_2", link_layer="Ethernet")
    rows = check(make_tree(tmp_path, ports | roce))
    assert [(row["id"], row["subject"]) for row in rows if row["status"] == "fail"] == [
        ("rdma-port", "mlx5_1"),
        ("roce-mtu", "mlx5_2"),
    ]
    assert statuses(rows, "roce-gid") == {"ok"}
    for id in ("gpu-count", "gpudirect-rdma", "pcie-link", "pcie-acs", "roce-pfc"):
        assert statuses(rows, id) == {"unknown"}


def test_a_tree_of_gpus_and_ports_that_does_not_say_where_they_are(check, tmp_path):
    gpus = {f"proc/driver/nvidia/gpus/0000:0{i}:00.0/information": f"Device Minor: {i}" for i in range(2)}
    files = gpus | hand_made_port("mlx5_0") | hand_made_port("mlx5_1", "1: DOWN") | {PEERMEM: "550.90.07"}
    rows = check(make_tree(tmp_path, files))
    assert [row["subject"] for row in rows if row["status"] in ("warn", "fail")] == ["mlx5_1"]
    assert statuses(rows, "gpu-count") == statuses(rows, "gpudirect-rdma") == {"ok"}


def test_a_tree_without_its_layout_or_cpus_gives_the_same_answers(check, node):
    node.set_acs(node.port_above(GPU), 0x1D)
    node.take_down(RAIL)
    whole = check(node)
    node.remove("topology.xml")
    assert check(node) == whole
    node.remove("sys/devices/system")
    assert check(node) == whole


def test_nothing_is_ok_in_an_empty_tree(check, tmp_path):
    rows = check(tmp_path)
    assert {row["status"] for row in rows} == {"unknown", "skipped"}
    assert {row["id"] for row in rows} >= IDS


def test_the_table_merges_like_rows_and_ends_with_the_fixes(gpupod, node):
    node.take_down(RAIL)
    lines = gpupod("check", "--root", node.folder, status=1).stdout.splitlines()
    assert lines[0].split() == ["CHECK", "SUBJECT", "STATUS", "DETAIL"]
    assert ["rdma-port", "mlx5_0", "+6", "ok", "active,", "roce"] in [line.split() for line in lines]
    assert lines[-1].startswith("fail: rdma-port: mlx5_2: ") and ". Fix: check the cable" in lines[-1]


def test_quiet_and_strict_suit_a_health_check_program(gpupod, node):
    assert gpupod("check", "--quiet", "--strict", "--root", node.folder, status=0).stdout == ""
    node.write(port("mlx5_0", "rate"), "100 Gb/sec (2X HDR)\n")
    gpupod("check", "--quiet", "--root", node.folder, status=0)
    gpupod("check", "--quiet", "--strict", "--root", node.folder, status=1)
    node.lose_gpudirect()
    first, second = gpupod("check", "--quiet", "--root", node.folder, status=1).stdout.splitlines()
    assert first.startswith("fail: gpudirect-rdma") and second.startswith("warn: rdma-rate")


def test_a_site_can_skip_a_check(check, node, tmp_path):
    node.take_down(RAIL)
    (tmp_path / "conf").write_text("[node]\nskip_checks = RDMA-port, memlock\n")
    rows = check(node, "--config", tmp_path / "conf")
    assert [row["status"] for row in rows if row["id"] == "rdma-port"] == ["skipped"]


def test_json_is_valid_whatever_bytes_a_setting_holds(gpupod, node):
    for value in ("\udcff\udcfe", "é" * 49 + "x" + "é" * 200):
        result = gpupod("check", "--json", "--root", node.folder, env={"NCCL_IB_HCA": value}, status=1)
        assert faults(json.loads(result.stdout)["checks"])[0]["subject"] == "NCCL_IB_HCA"


def test_a_mistyped_id_in_skip_checks_is_named_and_the_checks_run(gpupod, node, tmp_path):
    (tmp_path / "conf").write_text("[node]\nskip_checks = roce_pfc, nvlink\n")
    node.take_down("mlx5_0")
    result = gpupod("check", "--json", "--root", node.folder, "--config", tmp_path / "conf", status=1)
    rows = json.loads(result.stdout)["checks"]
    assert (statuses(rows, "nvlink"), statuses(rows, "roce-pfc")) == ({"skipped"}, {"ok"})
    assert [row["detail"] for row in rows if row["id"] == "skip-checks"] == ["there is no check 'roce_pfc'"]


def test_bad_input_is_refused_with_its_cause(gpupod, node, tmp_path):
    assert "No such file" in gpupod("check", "--root", tmp_path / "absent", status=2).stderr
    assert "Not a directory" in gpupod("check", "--root", node.folder / "topology.xml", status=2).stderr
    node.record(format=2)
    assert "format 2" in gpupod("check", "--root", node.folder, status=2).stderr


def test_this_machine_is_checked_with_the_callers_limits(gpupod):
    rows = json.loads(gpupod("check", "--json").stdout)["checks"]
    assert {row["id"] for row in rows} >= IDS
    assert "unknown" not in statuses(rows, "memlock")
