"""Stands for a training script: writes the kernel's CPU mask of each of its threads to masks/ATTEMPT.RANK."""

import json
import os
import sys
import threading
import time

threading.Thread(target=threading.Event().wait, daemon=True).start()

if "--lightning" in sys.argv:
    from lightning_fabric import Fabric

    Fabric(accelerator="cpu", strategy="ddp", devices=3).launch()

time.sleep(2)
rank, attempt = os.environ["LOCAL_RANK"], os.environ.get("TORCHELASTIC_RESTART_COUNT", "0")
if "--fail-once" in sys.argv and (rank, attempt) == ("3", "0"):
    sys.exit(1)

masks = [sorted(os.sched_getaffinity(int(thread))) for thread in os.listdir("/proc/self/task")]
with open(f"masks/{attempt}.{rank}", "w", encoding="ascii") as file:
    print(json.dumps(masks), file=file)
