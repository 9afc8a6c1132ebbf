"""A generated machine's capture, in which tests cause faults and then undo them."""

import json
import os
import struct
from collections.abc import Callable
from pathlib import Path

from . import machines
from .machines.tree import ACS_OFFSET

PEERMEM = "sys/module/nvidia_peermem/version"
PID_FILE = "run/nvidia-fabricmanager/nv-fabricmanager.pid"
LIMITS = "proc/self/limits"


def port(device: str, file: str) -> str:
    return f"sys/class/infiniband/{device}/ports/1/{file}"


def pci(address: str, file: str) -> str:
    return f"sys/bus/pci/devices/{address}/{file}"


def limits(soft: object, hard: object = "unlimited") -> str:
    return f"Limit  Soft Limit  Hard Limit  Units\nMax locked memory  {soft}  {hard}  bytes\n"


class Capture:
    """Healthy to begin with, down to the recorded answers of NVML, verbs and DCB."""

    def __init__(self, machine: machines.Machine, folder: Path) -> None:
        self.machine = machine
        self.folder = folder
        self.gpus = [gpu.address for gpu in machine.gpus]
        self._undo: list[Callable[[], object]] = []
        machines.write_capture(machine, folder)
        fabric = "ready" if machine.nvlinks == 18 else "none"
        links = machine.nvlinks or sum(count for pair, count in machine.nvlink_pairs.items() if 0 in pair)
        gpu = {"links": links, "links_up": links, "fabric": fabric}
        gpu |= dict.fromkeys(("recovery_action", "remap_failed", "remap_pending", "uncorrectable_ecc", "slowdown"), 0)
        rail = {"verbs_mtu": 4096, "pfc_mask": 0b100011}
        self.write(LIMITS, limits("unlimited"))
        self.write("capture.json", json.dumps({
            "format": 1,
            "nvml": {"gpus": dict.fromkeys(self.gpus, gpu)},
            "ports": {f"{nic.name}:1": rail for nic in machine.rdma_nics},
        }))
        self._undo.clear()

    def write(self, path: str, contents: str | bytes) -> None:
        file = self.folder / path
        if file.exists():
            before = file.read_bytes()
            self._undo.append(lambda: file.write_bytes(before))
        else:
            for folder in reversed(file.parents):
                if not folder.exists():
                    folder.mkdir()
                    self._undo.append(folder.rmdir)
            self._undo.append(file.unlink)
        file.write_bytes(contents.encode() if isinstance(contents, str) else contents)

    def remove(self, path: str) -> None:
        entry = self.folder / path
        hidden = entry.with_name(f".{entry.name}")
        entry.rename(hidden)
        self._undo.append(lambda: hidden.rename(entry))

    def make_unreadable(self, path: str) -> None:
        """A link to itself, which root cannot read either."""
        entry = self.folder / path
        self.remove(path)
        entry.symlink_to(entry.name)
        self._undo.append(entry.unlink)

    def record(self, *keys: str, **answers: object) -> None:
        """Changes the answers in the object of capture.json to which `keys` lead."""
        recording = json.loads((self.folder / "capture.json").read_text())
        inner = recording
        for key in keys:
            inner = inner[key]
        inner.update(answers)
        self.write("capture.json", json.dumps(recording))

    def join_domain(self, number: int) -> None:
        """Puts every GPU in the NVLink domain whose UUID is all zeros but for that last byte."""
        for gpu in self.gpus:
            self.record("nvml", "gpus", gpu, nvlink_domain=number)

    def port_above(self, address: str) -> str:
        return Path(os.path.realpath(self.folder / pci(address, ""))).parent.name

    def set_acs(self, bridge: str, control: int) -> None:
        space = bytearray((self.folder / pci(bridge, "config")).read_bytes())
        struct.pack_into("<H", space, ACS_OFFSET + 6, control)
        self.write(pci(bridge, "config"), bytes(space))

    def raise_by(self, path: str, amount: int) -> None:
        """For a counter. One that is not there starts at 0."""
        file = self.folder / path
        self.write(path, f"{int(file.read_text() if file.exists() else 0) + amount}\n")

    def take_down(self, device: str) -> None:
        self.write(port(device, "state"), "1: DOWN\n")
        self.write(port(device, "phys_state"), "2: Polling\n")

    def lose_gpudirect(self) -> None:
        self.remove(PEERMEM)
        self.record(dmabuf=False)

    def stop_fabric_manager(self) -> None:
        self.remove(f"proc/{(self.folder / PID_FILE).read_text().strip()}")

    def mend(self) -> None:
        while self._undo:
            self._undo.pop()()
