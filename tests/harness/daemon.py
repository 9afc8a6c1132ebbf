"""Servers that tests start: a port to listen on, and an end that leaves nothing."""

import socket
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TypeVar

T = TypeVar("T")
TCP_LISTEN = "0A"


def wait_for(condition: Callable[[], T], what: str, timeout: float = 120) -> T:
    """Return the first true value of `condition`, or raise TimeoutError."""
    deadline = time.monotonic() + timeout
    pause = 0.01
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {timeout} s for {what}")
        time.sleep(pause)
        pause = min(pause * 1.5, 0.25)
    return value


def reserve_port() -> socket.socket:
    """Hold a free TCP port for as long as the returned socket is open.

    The kernel gives the port to nobody else, yet a server that names it and
    sets SO_REUSEADDR, as Slurm does, can listen on it.
    """
    holder = socket.socket()
    holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    holder.bind(("", 0))
    return holder


def is_listening(port: int) -> bool:
    """Asks the kernel, since a trial connection would put an error in the server's log."""
    sockets = [line.split() for line in Path("/proc/net/tcp").read_text().splitlines()]
    return any(fields[1].endswith(f":{port:04X}") and fields[3] == TCP_LISTEN for fields in sockets)


class Daemon:
    """A foreground server under keeper.py, with its output appended to `log`."""

    def __init__(self, command: Sequence[str], env: Mapping[str, str], log: Path) -> None:
        with log.open("ab") as output:
            self._keeper = subprocess.Popen(
                [sys.executable, "-IS", Path(__file__).with_name("keeper.py"), *command],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=output,
                env=env,
                cwd=log.parent,
                start_new_session=True,
            )
        pid = self._keeper.stdout.readline()
        if not pid:
            self.kill()
            raise RuntimeError(f"{command[0]} did not start:\n{log.read_text()}")
        self.pid = int(pid)

    @property
    def alive(self) -> bool:
        return Path(f"/proc/{self.pid}").exists()

    def kill(self) -> None:
        """End the server and everything that it started. May be called twice."""
        self._keeper.stdin.close()
        self._keeper.wait()
        self._keeper.stdout.close()
