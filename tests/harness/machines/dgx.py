"""NVIDIA's DGX A100 and DGX H100, and the damaged or rearranged ones that tests share."""

from .model import Cpus, HostBridge, Machine, Switch
from .parts import A100, B200, H100, ethernet, to_roce


def a100() -> Machine:
    """Each tree holds two GPUs and two rails; by hops the first rail is nearer the second GPU."""
    trees = [  # root bus, NUMA node, GPUs, rails, first rail's number
        (0x00, 3, (0x07, 0x0F), (0x0C, 0x12), 0),
        (0x40, 1, (0x47, 0x4E), (0x4B, 0x54), 2),
        (0x80, 7, (0x87, 0x90), (0x8D, 0x94), 6),
        (0xB0, 5, (0xB7, 0xBD), (0xBA, 0xCC), 8),
    ]
    hosts = []
    for root, numa, gpus, rails, number in trees:
        first, second = (A100.infiniband(bus, f"mlx5_{number + i}") for i, bus in enumerate(rails))
        tree = Switch(root + 1, [
            Switch(gpus[0] - 4, [A100.switched_gpu(gpus[0])]),
            Switch(first.bus - 2, [first, A100.switched_gpu(gpus[1])]),
            Switch(second.bus - 2, [second]),
        ])
        hosts.append(HostBridge(root, numa, [tree]))
    tree.children.append(A100.nvswitch_tray(range(0xC4, 0xCA)))
    for root, numa, number in ((0x60, 0, 4), (0xE0, 4, 10)):
        hosts.append(HostBridge(root, numa, [
            A100.infiniband(root + 1, f"mlx5_{number + f}", function=f) for f in (0, 1)]))
    hosts[-1].children.append(ethernet(0xE2, "8086:1533", "igb", rate=1))
    return Machine(Cpus(sockets=2, numa_nodes=8, cores=128, cores_per_l3=4), hosts,
                   {"sys_vendor": "NVIDIA", "product_name": "DGXA100 920-23687-2530-000"},
                   nvlinks=A100.nvlinks)


def h100() -> Machine:
    gpus = (0x1B, 0x43, 0x52, 0x61, 0x9D, 0xC3, 0xD1, 0xDF)
    hosts = [
        HostBridge(gpu - 6, index // 4, [
            Switch(gpu - 5, [H100.infiniband(gpu - 3, f"mlx5_{number}"), H100.switched_gpu(gpu)])])
        for index, (gpu, number) in enumerate(zip(gpus, (0, 3, 4, 5, 6, 9, 10, 11)))
    ]
    for bus, numa, number in ((0x29, 0, 1), (0xAA, 1, 7)):
        hosts.append(HostBridge(bus - 3, numa, [Switch(bus - 2, [
            H100.infiniband(bus, f"mlx5_{number}"),
            H100.roce(bus, f"mlx5_{number + 1}", function=1)])]))
    hosts.append(HostBridge(0x00, 0, [H100.nvswitch_tray(range(0x07, 0x0B)),
                                      ethernet(0x0B, "8086:1563", "ixgbe", rate=10)]))
    return Machine(Cpus(sockets=2, numa_nodes=2, cores=112), hosts,
                   {"sys_vendor": "NVIDIA", "product_name": "DGXH100"}, nvlinks=H100.nvlinks)


def hgx_a100() -> Machine:
    """The DGX A100's layout from a maker that no profile knows."""
    machine = a100()
    machine.dmi = {"sys_vendor": "Example", "product_name": "HGX server"}
    return machine


def hgx_b200() -> Machine:
    """No NVSwitch is a PCI device. The four functions that manage them share the switch of mlx5_4."""
    gpus = (0x1B, 0x43, 0x52, 0x61, 0x9D, 0xC3, 0xD1, 0xDF)
    switches = [Switch(gpu - 5, [B200.infiniband(gpu - 3, f"mlx5_{number}"), B200.gpu(gpu)])
                for number, gpu in enumerate(gpus)]
    switches[4].children += [B200.nvswitch_bridge(0x9B, f"mlx5_{8 + f}", function=f) for f in range(4)]
    hosts = [HostBridge(switch.bus - 1, index // 4, [switch]) for index, switch in enumerate(switches)]
    hosts.append(HostBridge(0x00, 0, [ethernet(0x0B, "8086:1563", "ixgbe", rate=10)]))
    return Machine(Cpus(sockets=2, numa_nodes=2, cores=96), hosts,
                   {"sys_vendor": "Example", "product_name": "HGX server"}, nvlinks=B200.nvlinks)


def a100_port_down() -> Machine:
    machine = a100()
    machine.nic("mlx5_1").active = False
    return machine


def a100_shuffled() -> Machine:
    """Device minors out of PCI order, and RDMA devices under udev's names."""
    machine = a100()
    machine.set_minors([2, 3, 0, 1, 6, 7, 4, 5])
    for nic in machine.rdma_nics:
        nic.name = nic.netdev
    return machine


def hgx_a100_no_nic() -> Machine:
    machine = hgx_a100()
    machine.remove(*machine.rdma_nics)
    return machine


def hgx_a100_roce() -> Machine:
    machine = hgx_a100()
    for nic in machine.rdma_nics:
        to_roce(nic)
    return machine
