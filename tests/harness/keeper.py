"""Run a daemon until standard input closes, then kill all that descends from it.

slurmstepd leaves its parent and its session, so no process group holds a
cluster. As a subreaper this process adopts such orphans. Its input closes
however its owner dies, so even a killed test run leaves nothing behind.

Usage: keeper.py COMMAND...   Prints the daemon's process id; the daemon's own
output goes to standard error.
"""

import contextlib
import ctypes
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

PR_SET_CHILD_SUBREAPER = 36


def children() -> list[int]:
    return [int(pid) for pid in Path(f"/proc/self/task/{os.getpid()}/children").read_text().split()]


def main() -> None:
    if ctypes.CDLL(None, use_errno=True).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0):
        sys.exit(f"keeper: prctl: {os.strerror(ctypes.get_errno())}")
    daemon = subprocess.Popen(sys.argv[1:], stdin=subprocess.DEVNULL, stdout=sys.stderr)
    # The kernel now reaps for us, so a process that has ended is gone from /proc.
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    daemon.poll()
    try:
        print(daemon.pid, flush=True)
        sys.stdin.read()
    finally:
        while victims := children():
            for pid in victims:
                with contextlib.suppress(ProcessLookupError, ChildProcessError):
                    os.kill(pid, signal.SIGKILL)
                    os.waitpid(pid, os.WNOHANG)
            time.sleep(0.005)


if __name__ == "__main__":
    main()
