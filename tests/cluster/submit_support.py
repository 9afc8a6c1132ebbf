"""The site that the submission tests share, and how they read its answers."""

import re

from harness.cluster import Nodes

POD = Nodes("pod", 4, features="gpupod,ib", other_gres=["nic:8"])
SMALL = Nodes("small", 4, gpus=4, features="small,ib", cores_per_socket=16)
VOLTA = Nodes("volta", 2, gpu_type="v100", features="volta")
PLAIN = Nodes("plain", 2, gpus=0, features="plain")
PARTITIONS = {
    "gpu": f"Nodes={POD.hostlist},{SMALL.hostlist},{VOLTA.hostlist} Default=YES",
    "podonly": f"Nodes={POD.hostlist}",
    "other": f"Nodes={SMALL.hostlist},{PLAIN.hostlist}",
}
SCHEDULING = [
    "SelectTypeParameters=CR_Core_Memory",
    "DefMemPerCPU=100",
    "SchedulerParameters=batch_sched_delay=0,sched_min_interval=0,sched_interval=1,bf_interval=1",
]
# Slurm allocates nodes that are powered down as it does any other, and they need no slurmd.
POWER_SAVING = ["ResumeProgram=/bin/true", "SuspendProgram=/bin/true", "SuspendTime=36000", "ResumeTimeout=36000"]


def pod_conf(submit="", **keys):
    return "[pod gpupod]\n" + "".join(f"{key} = {value}\n" for key, value in keys.items()) + f"[submit]\n{submit}\n"


def start_site(start, nodes=(POD, SMALL, VOLTA, PLAIN), **how):
    defaults = {"partitions": PARTITIONS, "slurm_conf": SCHEDULING, "gpupod_conf": pod_conf(), "spank": False}
    return start(nodes, **defaults | how)


def sbatch(cluster, options, **how):
    return cluster.run(f"sbatch --parsable {options}", input="#!/bin/sh\nexec sleep 600\n", **how)


def accepted(cluster, options, **how):
    """Submits a job that must be accepted. Returns its id and gpupod's notes."""
    result = sbatch(cluster, options, check=True, **how)
    return result.stdout.strip(), "\n".join(re.findall(r"gpupod: .*", result.stderr))


def refused(cluster, options, **how):
    """Submits a job that gpupod must refuse, and returns the message."""
    result = sbatch(cluster, options, **how)
    assert result.returncode != 0 and "gpupod: " in result.stderr, result.stdout + result.stderr
    return result.stderr


def advice(message):
    """The options that a message says to use, or None. Before a refusal may stand other components' notes."""
    return [None, *re.findall(r"use: (.*)", message)][-1]


def gpus_held(cluster, job):
    """The GPUs on each of a job's nodes: those in the pod, and the others."""
    shares = cluster.allocation(job).items()
    return tuple([share.gpus for node, share in shares if (node in POD.names) == inside] for inside in (True, False))


def refresh(cluster):
    """Has the plugin take a new snapshot, as it does for a partition that it does not know."""
    assert "invalid partition" in sbatch(cluster, "-p unknown -N2 --gres=gpu:1").stderr
