"""Fixtures for a class of tests on one node that asks NVML, and has a cache."""

import pytest

from harness import machines
from harness.cluster import Nodes
from harness.faults import Capture
from harness.live import live_node


class OnLiveNode:
    @pytest.fixture(scope="class")
    def node(self, private_mounts, public_dir):
        with live_node(Capture(machines.build("dgx-h100"), public_dir / "live")) as node:
            yield node

    @pytest.fixture(scope="class")
    def cluster(self, start_module_cluster, node):
        nodes = [Nodes("pod", 1, cores_per_socket=56)]
        return start_module_cluster(nodes, wrappers={"pod1": node.wrapper}, slurm_conf=["TaskPlugin=task/none"])
