"""The install script's changes to Slurm, on powered-down nodes as ParallelCluster defines them."""

import subprocess

import pytest

from cluster.submit_support import POWER_SAVING, refused
from harness.cluster import Nodes

QUEUES = {"p4d": ("a100", 96), "p4de": ("a100", 96), "p5": ("h100", 192)}
FEATURES = ",".join(f"{queue}-pod" for queue in QUEUES)
SETTINGS = ["SelectTypeParameters=CR_CPU_Memory", "PrivateData=cloud", "EnforcePartLimits=ALL", *POWER_SAVING]


def cloud_nodes(queue):
    """ParallelCluster gives only a count of CPUs, which Slurm takes for as many sockets."""
    gpu_type, cpus = QUEUES[queue]
    shape = {"sockets": cpus, "cores_per_socket": 1, "threads_per_core": 1}
    features = f"dynamic,{queue}-pod,efa,gpu"
    return Nodes(f"{queue}-dy-{queue}-pod-", 4, 8, gpu_type, features, **shape, settings="State=CLOUD", slurmd=False)


@pytest.fixture
def install(prefix, tmp_path):
    """Runs the script for a cluster. Its slurmctld is not systemd's, so the test restarts it when asked."""
    systemctl = tmp_path / "systemctl"
    systemctl.write_text(f'#!/bin/sh\necho "$@" >{tmp_path}/asked\n')
    systemctl.chmod(0o755)

    def run(cluster):
        env = cluster.env | {"SLURM_PREFIX": prefix, "PATH": f"{tmp_path}:{cluster.env['PATH']}"}
        subprocess.run([prefix / "share/gpupod/parallelcluster/install.sh", "enable", FEATURES], env=env, check=True)
        assert (tmp_path / "asked").read_text() == "restart slurmctld\n"
        cluster.restart_controller()

    return run


@pytest.mark.parametrize("earlier", ["", "require_timelimit"])
def test_enabling_makes_a_pod_of_each_queue(start_cluster, install, prefix, earlier):
    assert FEATURES in (prefix / "share/gpupod/parallelcluster/cluster.yaml").read_text()
    nodes = {queue: cloud_nodes(queue) for queue in QUEUES}
    partitions = {queue: f"Nodes={group.hostlist}" for queue, group in nodes.items()}
    plugins = [f"JobSubmitPlugins={earlier}"] if earlier else []
    cluster = start_cluster(list(nodes.values()), partitions=partitions, slurm_conf=SETTINGS + plugins, spank=False)

    install(cluster)
    files = {name: (cluster.dir / name).read_text() for name in ("slurm.conf", "plugstack.conf", "gpupod.conf")}
    install(cluster)
    assert files == {name: (cluster.dir / name).read_text() for name in files}
    assert files["slurm.conf"].endswith(f"JobSubmitPlugins={earlier}{',' * bool(earlier)}gpupod\n")
    assert "--gpupod-bind" in cluster.run("srun --help").stdout

    for queue, (_, cpus) in QUEUES.items():
        request = f"-t 5 -p {queue} -C {queue}-pod -N2"
        assert "use: " in refused(cluster, f"{request} -G8")
        shares = cluster.allocation(cluster.submit(f"{request} -G16"))
        assert [(share.gpus, share.cpus) for share in shares.values()] == [(8, cpus)] * 2
        assert set(shares) <= set(nodes[queue].names)
