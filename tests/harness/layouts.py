"""Servers and guests of many builds, from a few choices or from a seed."""

import itertools
import random
from dataclasses import dataclass, field, replace

from .machines import parts
from .machines.model import Cpus, HostBridge, Machine, Nic, Switch

DEFAULT_TOPOLOGY = "run/nvidia-topologyd/virtualTopology.xml"
A100_PCIE = replace(parts.A100, pci_id="10de:20f1", model="NVIDIA A100-PCIE-40GB")
GH200 = replace(parts.H100, pci_id="10de:2342", model="NVIDIA GH200 120GB")


@dataclass(frozen=True)
class Layout:
    """The GPUs stand in groups. A group has a PCIe switch, or its devices have a root port each."""

    kind: parts.Generation = field(default=parts.H100, repr=False)
    gpus: int = 8
    numa_nodes: int = 2
    group: int = 1
    switched: bool = True
    nested: bool = False  # each GPU has a further switch of its own
    cards: int = 1  # in a group that has any
    every: int = 1  # only every so many groups have cards
    ports: int = 1  # on a card
    roce: bool = False
    storage: bool = False  # a card like the others on a root port of each NUMA node
    nvlink: str = "switch"  # or "mesh", "pairs" or "none"
    guest: str = ""  # it hides the switches, and has a "default" or "named" topology file, or "none"

    @property
    def has_gpudirect(self) -> bool:
        """Whether it is built so that every GPU has it, by a rail of its own or a neighbour's."""
        if self.kind is GH200:
            return True
        relays = self.nvlink in ("switch", "mesh")
        return self.switched and self.guest != "none" and (self.every == 1 or relays)

    def build(self) -> Machine:
        return _Builder(self).machine()


def random_layout(seed: int) -> Layout:
    dice = random.Random(seed)
    nvlink, gpus, kind = dice.choice([
        ("switch", 8, parts.A100), ("switch", 8, parts.H100), ("switch", 8, parts.H200), ("mesh", 4, parts.A100),
        ("mesh", 4, parts.H100), ("pairs", 8, A100_PCIE), ("pairs", 4, A100_PCIE), ("none", 8, A100_PCIE),
        ("none", 2, A100_PCIE), ("mesh", 4, GH200)])
    numa_nodes = dice.choice([n for n in (1, 2, 4) if n <= gpus])
    group = dice.choice([n for n in (1, 2, 4) if n * numa_nodes <= gpus])
    switched = kind is not GH200 and dice.random() < 0.85
    return Layout(
        kind, gpus, numa_nodes, group, switched,
        nested=switched and dice.random() < 0.5,
        cards=dice.choice([n for n in (1, 2, 4) if n <= group]),
        every=dice.choice([1, 1, *(n for n in (2, 4) if n * group <= gpus)]),
        ports=dice.choice([1, 1, 2]),
        roce=dice.random() < 0.4,
        storage=switched and dice.random() < 0.5,
        nvlink=nvlink,
        guest=dice.choice(["default", "named", "none"]) if switched and dice.random() < 0.25 else "",
    )


def is_rail(nic: Nic) -> bool:
    return nic.name.startswith("mlx5_") and int(nic.name[5:]) < 100


class _Builder:
    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        self.buses = itertools.count(0, 1)
        self.domains = itertools.count(1)
        self.rails = itertools.count()
        self.storage = itertools.count(100)
        self.file: dict[int, list[str]] = {}

    def place(self) -> dict[str, int]:
        return {"bus": 0, "domain": next(self.domains)} if self.layout.guest else {"bus": next(self.buses)}

    def card(self, numbers: itertools.count, ports: int) -> list[Nic]:
        make = self.layout.kind.roce if self.layout.roce else self.layout.kind.infiniband
        place = self.place()
        nics = [make(name=f"mlx5_{next(numbers)}", function=function, **place) for function in range(ports)]
        for nic in nics:
            nic.rate //= ports
            nic.netdev = f"net{nic.name[5:]}"
        return nics

    def gpu(self):
        if self.layout.nested and not self.layout.guest:
            next(self.buses), next(self.buses)
            return self.layout.kind.switched_gpu(next(self.buses))
        return self.layout.kind.gpu(**self.place())

    def apart(self, numa: int, devices: list) -> list[HostBridge]:
        """As a guest sees them: each card in a PCI domain of its own."""
        return [HostBridge(0, numa, list(same), domain) for domain, same in itertools.groupby(devices, lambda d: d.domain)]

    def group(self, index: int) -> list[HostBridge]:
        layout = self.layout
        numa = index * layout.group * layout.numa_nodes // layout.gpus
        root, upstream, _ = itertools.islice(self.buses, 3)
        cards = range(layout.cards if index % layout.every == 0 else 0)
        devices = [*(nic for _ in cards for nic in self.card(self.rails, layout.ports)), *(self.gpu() for _ in range(layout.group))]
        if not layout.guest:
            return [HostBridge(root, numa, [Switch(upstream, devices)] if layout.switched else devices)]
        link = f'link_speed="{layout.kind.speed}.0 GT/s PCIe" link_width="16"'
        self.file.setdefault(numa, []).extend([
            f'<pci busid="ffff:ff:{index + 1:02x}.0" class="0x060400" {link}>',
            *(f'<pci busid="{d.address}" class="0x{d.pci_class:04x}00" {link}/>' for d in devices if d.function == 0),
            "</pci>"])
        return self.apart(numa, devices)

    def topology_files(self) -> dict[str, str]:
        cpus = (line for numa, lines in self.file.items() for line in (f'<cpu numaid="{numa}">', *lines, "</cpu>"))
        text = "\n".join(['<system version="1">', *cpus, "</system>"])
        named = {"opt/topo.xml": text, "etc/nccl.conf": "NCCL_TOPO_FILE=/opt/topo.xml"}
        return {"default": {DEFAULT_TOPOLOGY: text}, "named": named}.get(self.layout.guest, {})

    def machine(self) -> Machine:
        layout = self.layout
        hosts = [host for index in range(layout.gpus // layout.group) for host in self.group(index)]
        for numa in range(layout.numa_nodes if layout.storage else 0):
            root, card = next(self.buses), self.card(self.storage, 1)
            hosts += self.apart(numa, card) if layout.guest else [HostBridge(root, numa, card)]
        if layout.nvlink == "switch":
            hosts.append(HostBridge(0xE0, 0, [layout.kind.nvswitch_tray(range(0xE3, 0xE7))]))
        pairs = {
            "mesh": dict.fromkeys(itertools.combinations(range(layout.gpus), 2), layout.kind.nvlinks // 3),
            "pairs": {(gpu, gpu + 1): layout.kind.nvlinks for gpu in range(0, layout.gpus, 2)},
        }
        return Machine(
            Cpus(sockets=min(2, layout.numa_nodes), numa_nodes=layout.numa_nodes, cores=8, threads=1), hosts,
            {"sys_vendor": "Example", "product_name": "Server"}, virtual=bool(layout.guest),
            nvlinks=layout.kind.nvlinks if layout.nvlink == "switch" else 0,
            nvlink_pairs=pairs.get(layout.nvlink, {}), files=self.topology_files())
