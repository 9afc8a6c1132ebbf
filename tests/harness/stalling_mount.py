#!/usr/bin/python3 -SB
"""Usage: stalling_mount.py PATH LOG

Covers a file or folder with a FUSE mount that takes requests and never answers, until this program
gets SIGTERM. A process that touches it is then stuck in the kernel, even once it is killed, as it is
on a dead file server or driver. LOG gets a line for each request, with the asker's cgroups.
"""

import ctypes
import os
import signal
import stat
import struct
import sys

INIT = 26
NEEDS_NO_ANSWER = {2, 36, 42}  # FORGET, INTERRUPT and BATCH_FORGET
PROTOCOL = (7, 22)
MNT_DETACH = 2

libc = ctypes.CDLL(None, use_errno=True)


def serve(device: int, log: str) -> None:
    while True:
        opcode, unique, asker = struct.unpack_from("<4xIQ16xI", os.read(device, 1 << 20))
        if opcode == INIT:
            answer = struct.pack("<4I2HI", *PROTOCOL, 0, 0, 0, 0, 4096)
            os.write(device, struct.pack("<IiQ", 16 + len(answer), 0, unique) + answer)
            open(log, "w").close()
        elif opcode not in NEEDS_NO_ANSWER:
            with open(f"/proc/{asker}/cgroup") as groups, open(log, "a") as lines:
                print(asker, *groups.read().split(), file=lines)


def main(path: str, log: str) -> None:
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    device = os.open("/dev/fuse", os.O_RDWR)
    options = f"fd={device},rootmode={stat.S_IFMT(os.stat(path).st_mode):o},user_id=0,group_id=0,allow_other"
    if libc.mount(b"stalling", path.encode(), b"fuse", 0, options.encode()):
        raise OSError(ctypes.get_errno(), f"cannot mount {path}")
    try:
        serve(device, log)
    finally:
        os.close(device)
        libc.umount2(path.encode(), MNT_DETACH)


if __name__ == "__main__":
    main(*sys.argv[1:])
