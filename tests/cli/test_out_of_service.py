"""A GPU or rail that the site has taken out is no fault, and hides none."""

import json
import socket

import pytest

from harness import machines
from harness.faults import Capture, pci, port
from harness.findings import assert_only, faults
from harness.live import live_node

POD2 = {"SLURMD_NODENAME": "pod2"}
POD20 = {"SLURMD_NODENAME": "pod20"}
# With and without a profile's counts, PCIe switches, verbs and dual-port cards.
MACHINES = ["dgx-h100", "hgx-a100", "aws-p5en", "nvl72-gb200"]


def information(gpu):
    return f"proc/driver/nvidia/gpus/{gpu}/information"


def exclude(node, gpu):
    text = (node.folder / information(gpu)).read_text()
    node.write(information(gpu), text.replace("Excluded:\t No", "Excluded:\t Yes"))


def unbind(node, gpu):
    node.remove(f"proc/driver/nvidia/gpus/{gpu}")


def lose(node, gpu):
    node.record("nvml", "gpus", gpu, lost=True)


def spoil(node, gpu):
    node.record("nvml", "gpus", gpu, remap_failed=1, links_up=0, fabric="failed")
    node.write(pci(gpu, "current_link_width"), "4\n")


def pull_cable(node, rail):
    node.take_down(rail)


def degrade(node, rail):
    node.write(port(rail, "rate"), "25 Gb/sec (1X EDR)\n")
    node.write(port(rail, "counters/link_downed"), "200\n")
    node.write(pci(node.machine.nic(rail).address, "current_link_width"), "4\n")


def unbind_adapter(node, rail):
    node.remove(f"sys/class/infiniband/{rail}")


def alarms(rows):
    return {(row["id"], row["subject"], row["status"]) for row in rows if row["status"] in ("warn", "fail")}


def failed(rows):
    return {subject for _, subject, status in alarms(rows) if status == "fail"}


def listed(rows):
    return [row["subject"] for row in rows if (row["id"], row["status"]) == ("out-of-service", "skipped")]


class Site:
    """Asks about a capture as pod2, under the given lines of [node]."""

    def __init__(self, gpupod, check, launch, path):
        self.gpupod, self._check, self._launch, self.path = gpupod, check, launch, path
        self.write("")

    def write(self, *lines):
        self.path.write_text("\n".join(["[node]", *lines, ""]))

    def check(self, node, env=POD2):
        return self._check(node, "--config", self.path, env=env)

    def launch(self, node, **how):
        return self._launch(node.folder, config=self.path, **how)

    def ask(self, node, *command):
        result = self.gpupod(*command, "--json", "--topology", node.folder, "--config", self.path, env=POD2)
        assert result.returncode == 0, result.stderr
        return json.loads(result.stdout)

    def tasks(self, node, count):
        return self.ask(node, "plan", "--ntasks", str(count))["tasks"]

    def rails(self, node):
        return [nic["name"].removesuffix(":1") for nic in self.ask(node, "topo")["nics"] if nic["role"] == "rail"]

    def assert_silent(self, node):
        rows = self.check(node)
        assert alarms(rows) == set() and self.launch(node) == []
        return rows


@pytest.fixture
def site(gpupod, check, launch, public_dir, monkeypatch):
    monkeypatch.setenv("SLURMD_NODENAME", "pod2")
    return Site(gpupod, check, launch, public_dir / "site.conf")


@pytest.fixture
def without(tmp_path_factory, public_dir):
    """A capture of a machine from which GPUs and adapters have been removed."""

    def capture(name, gpus=(), rails=()):
        machine = machines.build(name)
        machine.remove(*[gpu for gpu in machine.gpus if gpu.address in gpus], *map(machine.nic, rails))
        return Capture(machine, public_dir / tmp_path_factory.mktemp("without").name)

    return capture


@pytest.mark.parametrize("name", MACHINES)
@pytest.mark.parametrize("way", [exclude, unbind, lose, spoil])
def test_a_gpu(site, captured, name, way):
    node = captured(name)
    gpu, other = node.gpus[1], node.gpus[2]
    way(node, gpu)
    if way is not exclude:
        site.write(f"gpus_out_of_service = pod2:{gpu}")
        assert gpu in failed(site.check(node, POD20))
    assert listed(site.assert_silent(node)) == [gpu]
    assert site.launch(node, gpus=[1]) == site.launch(node, gpus=[0, 2]) == []
    spoil(node, other)
    assert failed(site.check(node)) == failed(site.launch(node)) == {other}


@pytest.mark.parametrize("name", MACHINES)
def test_a_gpu_that_is_gone(site, captured, without, name):
    gpus = captured(name).gpus
    node = without(name, gpus=[gpus[1]])
    site.write(f"gpus_out_of_service = pod2:{gpus[1]}, pod2:0000{gpus[1].upper()}")
    assert listed(site.assert_silent(node)) == [gpus[1]]
    assert_only(site.check(node, POD20), "gpu-count", "fail")
    if len(gpus) > 4:  # two are a board of their own
        assert ("gpu-count", "node", "fail") in alarms(site.check(without(name, gpus=[gpus[1], gpus[-1]])))


def test_the_rail_of_such_a_gpu_is_the_nodes_and_no_steps(site, captured):
    node = captured("dgx-h100")
    rail = site.rails(node)[1]
    exclude(node, node.gpus[1])
    node.take_down(rail)
    assert_only(site.check(node), "rdma-port", "fail", subject=rail)
    assert site.launch(node) == []
    unbind_adapter(node, rail)
    assert_only(site.check(node), "nic-count", "fail")
    assert site.launch(node) == []


def test_links_to_such_a_gpu_are_not_missed_but_others_are(site, public_dir):
    machine = machines.build("hgx-a100")
    machine.remove(*machine.nvswitches)
    machine.nvlinks = 0
    machine.nvlink_pairs = {(a, b): 4 for a in range(8) for b in range(a + 1, 8) if a // 4 == b // 4}
    node = Capture(machine, public_dir / "bridged")
    for gpu in node.gpus[1:4]:
        node.record("nvml", "gpus", gpu, links_up=8)
    assert {id for id, _, _ in alarms(site.check(node))} == {"nvlink"}
    exclude(node, node.gpus[0])
    site.assert_silent(node)
    node.record("nvml", "gpus", node.gpus[6], links_up=11)
    assert ("nvlink", node.gpus[6], "warn") in alarms(site.check(node))


@pytest.mark.parametrize("name", MACHINES)
@pytest.mark.parametrize(
    "way, by", [(pull_cable, "name"), (degrade, "address"), (unbind_adapter, "name"), (unbind_adapter, "address")]
)
def test_a_rail(site, captured, name, way, by):
    node = captured(name)
    rails = site.rails(node)
    rail, other = rails[1], rails[-1]
    part = getattr(node.machine.nic(rail), by)
    way(node, rail)
    site.write(f"rails_out_of_service = pod2:{part}")
    assert alarms(site.check(node, POD20))
    assert listed(site.assert_silent(node)) == [part]
    assert site.launch(node, gpus=[1]) == []
    tasks = site.tasks(node, len(node.gpus))
    assert all(task["nics"] for task in tasks) and f"{rail}:1" not in json.dumps(tasks)
    node.take_down(other)
    blamed = failed(site.check(node))
    assert blamed and failed(site.launch(node)) == blamed and (blamed == {other} or way is unbind_adapter)
    unbind_adapter(node, other)
    assert "nic-count" in {id for id, _, _ in alarms(site.check(node))}


@pytest.mark.parametrize("name, by", list(zip(MACHINES, ["name", "address"] * 2)))
def test_a_rail_that_is_gone(site, captured, without, name, by):
    whole = captured(name)
    rails = site.rails(whole)
    node = without(name, rails=[rails[-1]])
    site.write(f"rails_out_of_service = pod2:{getattr(whole.machine.nic(rails[-1]), by)}")
    site.assert_silent(node)
    assert_only(site.check(node, POD20), "nic-count", "fail")
    assert_only(site.check(without(name, rails=[rails[0], rails[-1]])), "nic-count", "fail")
    assert_only(site.check(without(name, rails=[rails[-1]], gpus=[whole.gpus[0]])), "gpu-count", "fail")


def test_the_address_of_a_rail_that_is_gone_tells_it_from_the_next(site, captured, without):
    whole = captured("dgx-h100")
    rails = site.rails(whole)
    site.write(f"rails_out_of_service = pod2:{whole.machine.nic(rails[5]).address}")
    assert failed(site.check(without("dgx-h100", rails=[rails[2], rails[5]]))) == {whole.gpus[2]}


def test_a_rail_in_the_list_of_rails_need_not_be_there(site, captured):
    node = captured("dgx-h100")
    rails = site.rails(node)
    site.write(f"rails = {', '.join(rails)}", f"rails_out_of_service = pod2:{rails[1]}")
    unbind_adapter(node, rails[1])
    site.assert_silent(node)
    unbind_adapter(node, rails[2])
    assert failed(site.check(node)) == {rails[2]}


@pytest.mark.parametrize("name", ["dgx-h100", "hgx-a100"])
@pytest.mark.parametrize("way", [pull_cable, degrade, unbind_adapter])
def test_a_list_of_rails_may_leave_one_out(site, captured, name, way):
    node = captured(name)
    rails = site.rails(node)
    way(node, rails.pop(1))
    site.write(f"rails = {', '.join(rails)}")
    site.assert_silent(node)


def test_a_profiles_variables_leave_a_rail_out(site, captured):
    node = captured("gcp-a3-mega")
    rails = site.rails(node)
    site.write(f"rails_out_of_service = pod2:{rails.pop(2)}")
    (task,) = site.ask(node, "plan", "--ntasks", "1", "--nodes", "2")["tasks"]
    assert task["env"]["NCCL_FASTRAK_IFNAME"] == ",".join(rails)


@pytest.mark.parametrize("item", ["POD2:MLX5_3", "*:mlx5_3:1", "pod1:mlx5_0 pod2:mlx5_3,", "pod2:0000{address}"])
def test_spellings(site, captured, item):
    node = captured("dgx-h100")
    node.take_down("mlx5_3")
    site.write(f"rails_out_of_service = {item.format(address=node.machine.nic('mlx5_3').address.upper())}")
    assert faults(site.check(node)) == []


@pytest.mark.parametrize(
    "line, words",
    [
        ("rails_out_of_service = pod2:40:00.0", "is not NODE:RAIL"),
        ("rails_out_of_service = 0000:40:00.0", "is not NODE:RAIL"),
        ("rails_out_of_service = mlx5_3", "is not NODE:RAIL"),
        ("rails_out_of_service = mlx5_3:1", "is not NODE:RAIL"),
        ("rails_out_of_service = pod2: mlx5_3", "is not NODE:RAIL"),
        ("rails_out_of_service = pod*:mlx5_3", "is not NODE:RAIL"),
        ("rails_out_of_service = pod[2-3]:mlx5_3", "host list"),
        ("rails_out_of_service = pod2:{gpu}", "it is a GPU"),
        ("gpus_out_of_service = pod2:{rail}", "it is a network adapter"),
        ("gpus_out_of_service = pod2:3", "is not NODE:PCI_ADDRESS"),
    ],
)
def test_a_wrong_item_is_named_and_hides_nothing(site, captured, line, words):
    node = captured("dgx-h100")
    unbind_adapter(node, "mlx5_3")
    site.write(line.format(gpu=node.gpus[1], rail=node.machine.nic("mlx5_3").address))
    rows = site.check(node)
    assert {(id, status) for id, _, status in alarms(rows)} == {("nic-count", "fail"), ("out-of-service", "warn")}
    assert words in faults(rows)[-1]["detail"]
    assert [row["id"] for row in site.launch(node)] == ["nic-count"]


def test_a_live_node_has_its_name_and_follows_the_file_at_once(prefix, private_mounts, public_dir, site):
    with live_node(Capture(machines.build("dgx-h100"), public_dir / "live")) as node:
        host, gpu = socket.gethostname().split(".")[0], node.capture.gpus[1]
        node.install_nvml("ECC", gpu=1)

        def check(name=""):
            command = [prefix / "bin/gpupod", "check", "--json", "--config", site.path]
            report = json.loads(node.run(f"SLURMD_NODENAME={name}", *command).stdout)
            return report["node"], gpu in failed(report["checks"])

        assert check() == (host, True)
        site.write(f"gpus_out_of_service = {host}:{gpu}")
        assert [check(), check("pod2")] == [(host, False), ("pod2", True)]
