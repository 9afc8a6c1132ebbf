"""Lines of the history, made without a cluster. tests/cluster/test_report.py holds them against real ones."""

import datetime
import json

START = datetime.datetime(2026, 12, 29, 10)
RAILS = [f"mlx5_{index}" for index in range(8)]


def line(node="pod1", job=4711, step="0", array=None, at=0, seconds=3600, traffic=1e12, **members):
    """A healthy step on a whole node, whose rails each sent and received `traffic` bytes."""

    def time(offset):
        return (START + datetime.timedelta(seconds=offset)).isoformat(timespec="milliseconds") + "Z"

    variables = {
        "CUDA_DEVICE_ORDER": "PCI_BUS_ID",
        "NCCL_IB_HCA": "=" + ",".join(f"{rail}:1" for rail in RAILS),
        "NVSHMEM_HCA_LIST": "mlx5_0:1",
        "UCX_NET_DEVICES": "mlx5_0:1,eth0",
    }
    tasks = [
        {"rank": rank, "gpus": f"0000:{rank}7:00.0", "cpus": f"{rank * 16}-{rank * 16 + 15}", "memory": str(rank), "rails": f"{rail}:1"}
        for rank, rail in enumerate(RAILS)
    ]
    for task in tasks[1:]:
        task["variables"] = {name: {"value": task["rails"], "origin": "profile"} for name in ("NVSHMEM_HCA_LIST", "UCX_NET_DEVICES")}
    return {
        "format": 1, "job": job, **({"array": array} if array else {}), "step": step, "node": node, "user": "alice", "uid": 1000,
        "start": time(at), "end": time(at + seconds), "seconds": seconds, "exit_code": 0, "signal": 0, "profile": "dgx-a100",
        "tasks": tasks if step.isdigit() else [],
        "variables": {name: {"value": value, "origin": "profile"} for name, value in variables.items()},
        "findings": [],
        "rails": [{"name": rail, "sent": int(traffic), "received": int(traffic), "netdev_sent": 0, "netdev_received": 0} for rail in RAILS],
        "front_end": [{"name": "eth0", "sent": 1_000_000, "received": 1_000_000}],
        "gpus": [],
        **members,
    }


def step_on(count, **how):
    return [line(f"pod{number + 1}", **how) for number in range(count)]


def finding(detail="the link went down once", status="warn", id="rdma-port", subject="mlx5_2", when="during"):
    return {"when": when, "id": id, "subject": subject, "status": status, "detail": detail}


def encode(*lines):
    return b"".join(json.dumps(each, separators=(",", ":")).encode() + b"\n" for each in lines)
