"""Programs for the guests that start workers as the real launchers do. `./run test-launchers` has the real ones."""

# like-torchrun COUNT COMMAND...; $SIZE names another launcher's variable for the count.
LIKE_TORCHRUN = """#!/bin/sh
count=$1 rank=0 workers=
shift
while [ $rank -lt $count ]; do
    (export LOCAL_RANK=$rank ${SIZE:-LOCAL_WORLD_SIZE}=$count; exec "$@") &
    workers="$workers $!" rank=$((rank + 1))
done
for worker in $workers; do wait $worker || exit; done
"""

LIKE_LIGHTNING = """#!/usr/bin/python3 -IS
import os, subprocess, sys
others = [] if "LOCAL_RANK" in os.environ else range(1, 4)
workers = [subprocess.Popen(sys.argv, env={**os.environ, "LOCAL_RANK": str(rank)}) for rank in others]
status = subprocess.call(["worker", "ranks"], env={"LOCAL_RANK": "0", **os.environ})
sys.exit(status or any([worker.wait() for worker in workers]))
"""
