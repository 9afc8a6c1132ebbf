"""Runs in the guest: makes QEMU's devices look like a healthy node's GPUs and RDMA NICs."""

import ctypes
import os
import resource
import stat
import subprocess

PCI = "/sys/bus/pci/devices"
QEMU_VIRTIO_RNG = "0x1044"  # stands in for a GPU: it has a PCI Express link, and the guest no driver for it
QEMU_VIRTIO_NET = "0x1041"
NVIDIA_MAJOR = 195
MS_BIND = 4096

libc = ctypes.CDLL(None, use_errno=True)


def read(path: str) -> bytes:
    with open(path, "rb", buffering=0) as file:
        return file.read(256)


def write(path: str, content: bytes) -> None:
    os.makedirs(os.path.dirname(path), exist_ok=True)
    with open(path, "wb") as file:
        file.write(content)


def mount(source: str, target: str, kind: str = "", flags: int = 0) -> None:
    if libc.mount(source.encode(), target.encode(), kind.encode(), flags, b"mode=755"):
        raise OSError(ctypes.get_errno(), f"cannot mount {target}")


def devices(device_id: str) -> list[str]:
    """The PCI addresses of one kind of device, in order."""
    return [a for a in sorted(os.listdir(PCI)) if read(f"{PCI}/{a}/device").decode().strip() == device_id]


def dress_gpus() -> None:
    """QEMU cannot change a device's PCI ids, so the files that show them are covered."""
    write("/proc/sys/kernel/modprobe", b"\n")  # or each open of a GPU starts modprobe, for seconds in all
    mount("driver", "/proc/driver", "tmpfs")
    for minor, address in enumerate(devices(QEMU_VIRTIO_RNG)):
        config = bytearray(read(f"{PCI}/{address}/config"))
        config[0:4] = b"\xde\x10\xb2\x20"
        config[9:12] = b"\x00\x02\x03"
        covers = {"vendor": b"0x10de\n", "device": b"0x20b2\n", "class": b"0x030200\n", "config": bytes(config)}
        for name, content in covers.items():
            cover = f"/testbed/covers/{address}/{name}"
            write(cover, content)
            mount(cover, f"{PCI}/{address}/{name}", flags=MS_BIND)
        os.mknod(f"/dev/nvidia{minor}", stat.S_IFCHR, os.makedev(NVIDIA_MAJOR, minor))
        os.chmod(f"/dev/nvidia{minor}", 0o666)

    mount("modules", "/sys/module", "tmpfs")
    write("/sys/module/nvidia_peermem/version", b"550.90.07\n")


def netdev(address: str) -> str:
    virtio = next(name for name in os.listdir(f"{PCI}/{address}") if name.startswith("virtio"))
    return os.listdir(f"{PCI}/{address}/{virtio}/net")[0]


def dress_network(number: int) -> None:
    front, *rails = map(netdev, devices(QEMU_VIRTIO_NET))
    links = ["link set lo up", f"link set {front} name front0 up", f"address add 10.77.100.{number}/24 dev front0"]
    for i, name in enumerate(rails):
        links += [f"link set {name} name rail{i} mtu 9000 up", f"address add 10.77.{i}.{number}/24 dev rail{i}"]
    subprocess.run(["ip", "-batch", "-"], input="\n".join([*links, ""]), text=True, check=True)
    for i in range(len(rails)):
        subprocess.run(f"rdma link add mlx5_{i} type rxe netdev rail{i}".split(), check=True)
    for name in os.listdir("/dev/infiniband"):
        os.chmod(f"/dev/infiniband/{name}", 0o666)


def dress() -> None:
    resource.setrlimit(resource.RLIMIT_MEMLOCK, (resource.RLIM_INFINITY, resource.RLIM_INFINITY))
    os.makedirs("/sys/fs/cgroup/system.slice")
    for group in ("/sys/fs/cgroup", "/sys/fs/cgroup/system.slice"):
        write(f"{group}/cgroup.subtree_control", b"+cpuset +cpu +memory")
    dress_gpus()
    dress_network(int(os.uname().nodename.removeprefix("pod")))
