"""Runs in the guest: carries out the harness's commands, one at a time.

A request and its reply are each one line of JSON on a virtio serial port.
"""

import json
import os
import pwd
import signal
import subprocess
import time

import hardware


def run(command: str, user: str, seconds: float, path: str) -> dict[str, object]:
    """Runs a bash command. The status is None if it was killed at its time limit."""
    account = pwd.getpwnam(user)
    argv = ["bash", "-c", command]
    if account.pw_uid != 0:
        argv = ["setpriv", f"--reuid={account.pw_uid}", f"--regid={account.pw_gid}", "--clear-groups", *argv]
    environment = {"PATH": path, "HOME": account.pw_dir, "USER": user, "SLURM_CONF": "/etc/slurm/slurm.conf"}

    # Files, since a daemon that the command leaves behind would hold a pipe open.
    with open(os.memfd_create("stdout"), "a+b") as out, open(os.memfd_create("stderr"), "a+b") as err:
        child = subprocess.Popen(
            argv, cwd=account.pw_dir, env=environment, start_new_session=True,
            stdin=subprocess.DEVNULL, stdout=out, stderr=err,
        )
        signal.signal(signal.SIGALRM, lambda *_: os.killpg(child.pid, signal.SIGKILL))
        signal.setitimer(signal.ITIMER_REAL, seconds)
        status = child.wait()
        in_time = signal.setitimer(signal.ITIMER_REAL, 0)[0] > 0
        out.seek(0)
        err.seek(0)
        return {
            "status": status if in_time else None,
            "stdout": out.read().decode(errors="replace"),
            "stderr": err.read().decode(errors="replace"),
        }


def serve() -> None:
    (name,) = os.listdir("/sys/class/virtio-ports")
    port = os.open(f"/dev/{name}", os.O_RDWR)
    with open(port, "rb") as requests, open(port, "wb", closefd=False) as replies:
        while True:
            line = requests.readline()
            if not line.endswith(b"\n"):
                time.sleep(0.5)  # the port reads as ended for as long as no harness is connected
                continue
            request = json.loads(line)
            reply = {"id": request.pop("id"), **run(**request)}
            replies.write(json.dumps(reply).encode() + b"\n")
            replies.flush()


if __name__ == "__main__":
    hardware.dress()
    print("the testbed is up", flush=True)
    serve()
