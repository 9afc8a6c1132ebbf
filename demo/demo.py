"""Shows both plugins at work on a private Slurm cluster of two replayed machines."""

import argparse
import os
import signal
import subprocess
import sys
from collections.abc import Sequence

from harness import machines
from harness.cluster import slurm_release
from harness.daemon import wait_for
from harness.held import Gate
from harness.paths import PREFIX
from monitored_pod import MonitoredPod

COLUMNS = ["NODE", "TASK", "GPU", "NUMA", "CPUS", "NICS"]


def show(pod: MonitoredPod, command: str, admin: bool = False) -> subprocess.CompletedProcess[str]:
    result = pod.run(command, admin=admin)
    print(f"{'#' if admin else '$'} {command}\n{result.stderr}{result.stdout}", end="")
    return result


def print_table(rows: Sequence[Sequence[str]]) -> None:
    widths = [max(map(len, column)) for column in zip(*rows)]
    for row in rows:
        print("  ".join(cell.ljust(width) for cell, width in zip(row, widths)).rstrip())


def place_a_job(pod: MonitoredPod) -> str:
    """Returns the last task's NICs."""
    gpus = pod.pod.gpus
    print(f"\n1. Slurm alone would give this job {gpus - 1} GPUs on one node and 1 on the other.\n")
    if show(pod, f"sbatch -p gpu -C gpupod -N2 -G{gpus} --wrap 'srun ./app'").returncode == 0:
        sys.exit("demo: that job should have been refused")

    print("\n2. A job on whole nodes runs, with each task beside its GPU and its NIC.\n")
    show(pod, "cat job.sh")
    submission = show(pod, "sbatch job.sh")
    submission.check_returncode()
    report = pod.report(submission.stdout.split()[-1])
    print(*report.notes, "", sep="\n")
    if [len(row) for row in report.tasks] != [len(COLUMNS)] * pod.pod.count * gpus:
        sys.exit(f"demo: not every task was placed: {report.tasks}")
    print_table([COLUMNS, *report.tasks])
    print("\nThe first task's variables:", *report.variables, sep="\n  ")
    return report.tasks[-1][-1]


def lose_a_part(pod: MonitoredPod, nics: str) -> None:
    """A machine without RDMA loses a GPU."""
    node = pod.captures["pod2"]
    rail = next((nic.name for nic in pod.machine.rdma_nics if f"{nic.name}:1" in nics.split(",")), None)
    print(f"\n3. {'A rail' if rail else 'A GPU'} of pod2 dies under a job. slurmd runs gpupod-monitor every 2 s here, with drain = yes.\n")
    gate = Gate(pod)
    (pod.home / "train").write_text(f"#!/bin/sh\n{gate.script}\n")
    (pod.home / "train").chmod(0o755)
    show(pod, f"sbatch -p gpu -C gpupod -N2 --gres=gpu:{pod.pod.gpus} --wrap 'srun ./train'").check_returncode()
    job = gate.await_nodes(2)
    if rail:
        node.take_down(rail)
    else:
        node.record("nvml", "gpus", node.gpus[-1], remap_failed=1)
    wait_for(lambda: "pod2 is drained" in pod.log("pod2"), "the monitor to drain pod2")
    show(pod, "sinfo -R -o '%N %t %E'")
    gate.open()
    pod.output(job)
    show(pod, f"cat slurm-{job}.out")

    print("\n4. The part is replaced, and after three healthy runs the node comes back.\n")
    node.mend()
    wait_for(lambda: pod.node_states()["pod2"] == "idle", "the monitor to undrain pod2")
    show(pod, "sinfo -N -o '%N %t'")

    print("\n5. Later, the history explains the job.\n")
    if "Faults:" not in show(pod, f"gpupod report {job}", admin=True).stdout:
        sys.exit("demo: the report should have named the fault")


def play(pod: MonitoredPod) -> None:
    print(f"\nThis shell talks to the cluster, whose files are in {pod.dir}. Type exit to stop it.", flush=True)
    env = {"TERM": os.environ.get("TERM", "dumb"), "PS1": "demo$ "}
    subprocess.run(["bash", "--norc", "-i"], check=False, **pod.process_options(env))


def main() -> None:
    parser = argparse.ArgumentParser(prog="./run demo", description=__doc__)
    parser.add_argument("profile", nargs="?", default="dgx-a100", choices=machines.PROFILE_MACHINES)
    parser.add_argument("--keep", action="store_true", help="then open a shell on the cluster, until you leave it")
    arguments = parser.parse_args()
    for number in (signal.SIGHUP, signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda number, _: sys.exit(128 + number))

    name = machines.PROFILE_MACHINES[arguments.profile]
    print("Starting a private Slurm {}.{:02} on loopback: munged, slurmctld and two slurmds.".format(*slurm_release()))
    print(f"The nodes are replayed from a generated {name}: gpupod plans and exports, and binds nothing.")
    with MonitoredPod(PREFIX, machines.build(name)) as pod:
        lose_a_part(pod, place_a_job(pod))
        if arguments.keep:
            play(pod)
    print("\nThe cluster is stopped and its files are removed.")


if __name__ == "__main__":
    main()
