"""`gpupod check`: what the driver says of the GPUs."""

import json

import pytest

from harness import machines
from harness.faults import Capture
from harness.live import live_node


class TestNvml:
    @pytest.fixture(scope="class")
    def node(self, private_mounts, public_dir):
        with live_node(Capture(machines.build("dgx-h100"), public_dir / "live")) as node:
            yield node

    @pytest.mark.parametrize(
        "fault, id, status, words",
        [
            ("NONE", "nvlink", "ok", "NV18"),
            ("NONE", "fabric-manager", "ok", "has joined"),
            ("LINK_DOWN", "nvlink", "fail", "17 of 18"),
            ("MIG", "nvlink", "skipped", "MIG"),
            ("LOST", "gpu-count", "fail", "fallen off"),
            ("FORBIDDEN", "nvlink", "unknown", "does not answer"),
            ("FABRIC_FAILED", "fabric-manager", "fail", "failed to join"),
            ("NO_DRIVER", "nvlink", "unknown", "Driver Not Loaded"),
            ("CRASH", "fabric-manager", "unknown", "NVML crashed"),
            ("HANG", "nvlink", "unknown", "did not answer within 5 s"),
        ],
    )
    def test_answers(self, prefix, node, fault, id, status, words):
        node.install_nvml(fault, gpu=5)
        rows = json.loads(node.run(prefix / "bin/gpupod", "check", "--json").stdout)["checks"]
        (row,) = (row for row in rows if row["id"] == id and row["subject"] == node.capture.gpus[5])
        assert row["status"] == status
        assert words in row["detail"]
