"""Shows a capture to a command as the running node, with a stand-in for NVML. It needs a mount namespace."""

import contextlib
import os
import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path

from .faults import PID_FILE, Capture

MOUNT = """
for device in null zero random urandom; do
    touch "$0/dev/$device"
    mount --bind "/dev/$device" "$0/dev/$device"
done
mkdir -p "$0/sys/fs"
mount --rbind /sys/fs "$0/sys/fs"
for path in sys proc/driver proc/cpuinfo run dev; do mount --rbind "$0/$path" "/$path"; done
exec "$@"
"""


class LiveNode:
    def __init__(self, capture: Capture) -> None:
        self.capture = capture
        self.libraries = capture.folder / "lib"
        self.libraries.mkdir()
        self.cache = capture.folder / "run/gpupod"
        self.wrapper = [
            *("unshare", "--mount", "sh", "-ec", MOUNT, str(capture.folder)),
            *("env", f"LD_LIBRARY_PATH={self.libraries}", "HWLOC_COMPONENTS=-x86"),
        ]
        self._log = self.libraries / "starts"

    def install_nvml(self, fault: str = "NONE", gpu: int | None = 0, keep_cache: bool = False, **answers: object) -> None:
        """`fault` and `answers` are names from nvml.c, for one GPU or, with None, for all.

        What gpupod has kept of earlier answers is dropped, unless asked.
        """
        address = "" if gpu is None else self.capture.gpus[gpu]
        macros = [f"-DFAULT={fault}", f'-DFAULTY="{address}"', f'-DLOG="{self._log}"']
        macros += [f"-D{name}={value}" for name, value in answers.items()]
        library = self.libraries / "libnvidia-ml.so.1"
        subprocess.run(["cc", "-shared", "-fPIC", *macros, "-o", library, Path(__file__).with_name("nvml.c")], check=True)
        self._log.write_text("")
        if not keep_cache:
            (self.cache / "nvml").unlink(missing_ok=True)

    def run(self, *command: object) -> subprocess.CompletedProcess[str]:
        """The command may start with NAME=value words."""
        env = {"PATH": os.defpath, "SLURM_CONF": os.devnull}
        return subprocess.run([*self.wrapper, *map(str, command)], env=env, capture_output=True, text=True, timeout=300)

    def nvml_starts(self) -> int:
        return len(self._log.read_text().splitlines())


@contextlib.contextmanager
def fabric_manager(tree: Path) -> Iterator[None]:
    """A process that stands for it, with its pid file in `tree`."""
    program = shutil.copy(shutil.which("cat"), tree / "nv-fabricmanager")
    with subprocess.Popen([program], stdin=subprocess.PIPE) as manager:
        (tree / PID_FILE).write_text(f"{manager.pid}\n")
        yield


@contextlib.contextmanager
def live_node(capture: Capture) -> Iterator[LiveNode]:
    """With a healthy NVML and Fabric Manager."""
    node = LiveNode(capture)
    node.install_nvml()
    with fabric_manager(capture.folder):
        yield node
