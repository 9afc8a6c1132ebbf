"""`gpupod capture`: it replays as the node itself, and tells nothing that identifies it."""

import json
import os
import re

import pytest

from harness import machines
from harness.faults import LIMITS, Capture, pci, port
from harness.live import live_node


def answers(run, root=None):
    """What `check` and `plan` say. The limit on locked memory is the caller's, and is not saved."""
    rows = json.loads(run("check", "--json", *(["--root", root] if root else [])).stdout)["checks"]
    plan = run("plan", "--ntasks", "8", "--json", *(["--topology", root] if root else []))
    return [row for row in rows if row["id"] != "memlock"], json.loads(plan.stdout)


def everything_in(folder):
    """Every name, link and file's contents."""
    parts = []
    for path in folder.rglob("*"):
        parts.append(str(path.relative_to(folder)))
        if path.is_symlink():
            assert path.resolve().is_relative_to(folder)
            parts.append(os.readlink(path))
        elif path.is_file():
            parts.append(path.read_bytes().decode("latin-1"))
    return "\n".join(parts)


@pytest.mark.parametrize("name", [*machines.PROFILE_MACHINES.values(), "dgx-a100-shuffled", "hgx-a100-no-nic"])
def test_each_platform_replays(gpupod, tmp_path, name):
    node = Capture(machines.build(name), tmp_path / "node")
    gpupod("capture", "--root", node.folder, tmp_path / "saved", status=0)
    assert answers(gpupod, tmp_path / "saved") == answers(gpupod, node.folder)


def test_faults_and_unknowns_replay(gpupod, tmp_path):
    node = Capture(machines.build("hgx-a100-roce"), tmp_path / "node")
    node.take_down("mlx5_1")
    node.lose_gpudirect()
    node.stop_fabric_manager()
    node.set_acs(node.port_above(node.gpus[0]), 0x1D)
    node.make_unreadable(pci(node.port_above(node.gpus[4]), "config"))
    node.write(pci("0000:0c:00.0", "iommu_group/type"), "DMA\n")
    node.write(pci(node.gpus[2], "current_link_width"), "8\n")
    node.write(port("mlx5_2", "gids/3"), "2001:0db8:0000:0000:0000:0000:0000:0001\n")
    node.write(port("mlx5_3", "rate"), "\0\0")
    node.write("proc/mounts", "fs0 /gpfs gpfs rw 0 0\n")
    node.write("etc/cufile.json", '{"properties": {"rdma_dev_addr_list": ["10.0.0.1", "ib0"]}}')
    node.write("etc/nccl.conf", "NCCL_IB_GID_INDEX=1\nNCCL_IB_TC=106\n")
    node.record("nvml", "gpus", node.gpus[1], links_up=10)
    node.record("ports", "mlx5_6:1", pfc_mask=8, dscp_priorities="0" * 26 + "3" + "0" * 37, verbs_mtu=1024)
    gpupod("capture", "--root", node.folder, tmp_path / "saved", status=0)

    rows, plan = answers(gpupod, tmp_path / "saved")
    assert (rows, plan) == answers(gpupod, node.folder)
    assert len({row["id"] for row in rows if row["status"] in ("warn", "fail", "unknown")}) == 10


def test_a_live_node_replays_with_nvmls_answers(gpupod, prefix, tmp_path, private_mounts):
    with live_node(Capture(machines.build("dgx-h100"), tmp_path / "node")) as node:
        node.install_nvml("LINK_DOWN", gpu=2)
        live = answers(lambda *arguments: node.run(prefix / "bin/gpupod", *arguments))
        assert node.run(prefix / "bin/gpupod", "capture", tmp_path / "saved").returncode == 0
    assert answers(gpupod, tmp_path / "saved") == live
    assert [row["detail"] for row in live[0] if row["status"] == "fail"] == ["17 of 18 NVLinks are up"]
    assert not re.search(rf'"{re.escape(os.uname().nodename)}"', everything_in(tmp_path / "saved"))


def test_nothing_that_identifies_the_node_is_saved(gpupod, tmp_path):
    machine = machines.build("hgx-a100-roce")
    machine.nic("mlx5_0").netdev = "enx0c42a1b2c3d4"
    machine.nic("mlx5_1").name = "rocex0c42a10300b2c3d5"
    node = Capture(machine, tmp_path / "node")
    node.remove("topology.xml")
    for name in ("product_serial", "board_serial", "product_uuid", "chassis_asset_tag"):
        node.write(f"sys/class/dmi/id/{name}", "SECRET\n")
    node.write("proc/cmdline", "root=UUID=SECRET ip=10.9.8.7 iommu=pt hostname=SECRET\n")
    node.write("proc/mounts", "10.9.8.7:/SECRET /home nfs rw 0 0\nSECRET /SECRET gpfs rw 0 0\n")
    node.write("proc/driver/nvidia/version", "NVRM version: NVIDIA UNIX Open Kernel Module 550.9 (root@SECRET)\n")
    node.write("etc/cufile.json", '{"logging": {"dir": "/SECRET"}, "properties": {"rdma_dev_addr_list": ["10.9.8.7"]}}')
    node.write("etc/nccl.conf", "NCCL_COMM_ID=SECRET:1234\nNCCL_IB_ADDR_RANGE=10.9.8.7/8\nNCCL_TOPO_FILE=/etc/t.xml\n")
    node.write("etc/t.xml", '<system version="1"><cpu host_hash="SECRET"><net guid="SECRET"/></cpu></system>\n')
    node.write("sys/class/infiniband/mlx5_2/tc/1/traffic_class", "Global tclass=106\ndst_ip=10.9.8.7,tclass=8\n")
    config = pci(node.port_above(node.gpus[0]), "config")
    node.write(config, (node.folder / config).read_bytes()[:-6] + b"SECRET")
    gpupod("capture", "--root", node.folder, tmp_path / "saved", status=0)

    saved = everything_in(tmp_path / "saved")
    secrets = ["SECRET", "10.9.8.7", "0c42a1", "ffff:0a00", *(gpu.uuid for gpu in machine.gpus)]
    secrets += [value for nic in machine.rdma_nics for value in (nic.guid, nic.link_address)]
    assert [secret for secret in secrets if secret in saved] == []
    assert "guid=" in saved and "enx00000000000" in saved

    def summary(root):
        return [(row["id"], row["status"]) for row in answers(gpupod, root)[0]]

    assert summary(tmp_path / "saved") == summary(node.folder)


def test_a_real_machines_layout_loses_its_identity_and_nothing_else(gpupod, captures, tmp_path):
    for xml in sorted((captures / "hwloc").glob("*.xml")):
        (tmp_path / xml.stem).mkdir()
        (tmp_path / xml.stem / "topology.xml").write_bytes(xml.read_bytes())
        saved = tmp_path / f"{xml.stem}-saved"
        gpupod("capture", "--root", tmp_path / xml.stem, saved, status=0)
        assert not re.search("HostName|Serial|UUID|GUID|GID|Address", (saved / "topology.xml").read_text())
        plans = [gpupod("plan", "--ntasks", 4, "--json", "--topology", file) for file in (xml, saved / "topology.xml")]
        assert plans[0].stdout == plans[1].stdout, xml.name


def test_links_cannot_lead_the_capture_out_of_its_folder(gpupod, tmp_path):
    devices = tmp_path / "node/sys/class/net"
    devices.mkdir(parents=True)
    (tmp_path / "node/outside").mkdir()
    (tmp_path / "node/outside/mtu").write_text("9000\n")
    for name, target in {"up": "../../../../outside", "absolute": "/outside", "loop": "loop"}.items():
        (devices / name).symlink_to(target)
    gpupod("capture", "--root", tmp_path / "node", tmp_path / "saved", status=0)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["node", "saved"]
    assert "9000" in everything_in(tmp_path / "saved")


def test_this_machine_can_be_captured_into_an_empty_folder(gpupod, tmp_path):
    gpupod("capture", tmp_path, status=0)
    assert json.loads((tmp_path / "capture.json").read_text())["format"] == 1
    assert not (tmp_path / LIMITS).exists()
    assert gpupod("topo", "--topology", tmp_path, status=0).stdout == gpupod("topo", status=0).stdout


def test_bad_input_is_refused_and_nothing_is_overwritten(gpupod, tmp_path):
    (tmp_path / "precious").write_text("kept")
    assert "not an empty folder" in gpupod("capture", tmp_path, status=2).stderr
    assert "not an empty folder" in gpupod("capture", tmp_path / "precious", status=2).stderr
    assert "No such file" in gpupod("capture", tmp_path / "a/b", status=2).stderr
    assert "one new folder" in gpupod("capture", status=2).stderr
    assert [path.read_text() for path in tmp_path.iterdir()] == ["kept"]
