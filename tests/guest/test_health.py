"""Real faults on Soft-RoCE ports, and what a step is told of them."""

import json
import re

from harness.guest import USER
from harness.probe import ALL_RAILS, assert_one_task_beside_each_gpu, messages, srun, tasks

TWO_NODES = "-C gpupod -N2 --gres=gpu:a100:8 --ntasks-per-node=8"
FOUR_TASKS = "-C gpupod -N2 --gres=gpu:a100:8 --ntasks-per-node=2 --gpupod-map=block"


def mtu_1500(guest, *rails):
    return guest.changed(*("; ".join(f"ip link set rail{i} mtu {mtu}" for i in rails) for mtu in (1500, 9000)))


def port_down(guest, rail):
    return guest.changed(f"ip link set rail{rail} down", f"ip link set rail{rail} up")


def test_the_reference_script_on_healthy_nodes_is_placed_in_silence(guests):
    guests[0].put({"/tmp/reference.sh": f"#!/bin/sh\n#SBATCH -p gpu {TWO_NODES}\nsrun probe\n"})
    output = guests[0].run("sbatch -Q --wait -o out /tmp/reference.sh && cat out", user=USER).stdout
    assert messages(output) == []
    assert_one_task_beside_each_gpu(tasks(output)[:8])
    assert_one_task_beside_each_gpu(tasks(output)[8:])


def test_each_cause_is_one_line_for_the_step_and_a_dead_rail_is_not_used(guests):
    with mtu_1500(guests[0], 2, 5), port_down(guests[1], 3):
        found, said = srun(guests[0], TWO_NODES)
        report = guests[1].run("gpupod check --json", user=USER, check=False)
    mtu, port = sorted(said)
    assert re.match(r"gpupod: pod1: roce-mtu: mlx5_2.*MTU 1500.*mlx5_5.*Fix: ", mtu)
    assert re.match(r"gpupod: pod2: rdma-port: mlx5_3.*down.*Fix: ", port)
    assert [task.env["NCCL_IB_HCA"] for task in found] == [ALL_RAILS] * 8 + [ALL_RAILS.replace("mlx5_3:1,", "")] * 8
    assert found[8 + 3].env["UCX_NET_DEVICES"] == "mlx5_2:1,front0"

    failed = [(row["id"], row["subject"]) for row in json.loads(report.stdout)["checks"] if row["status"] == "fail"]
    assert (report.returncode, failed) == (1, [("rdma-port", "mlx5_3")])


def test_a_rail_that_the_task_cannot_open_is_named(guests):
    """pytorch/pytorch#111424. Slurm denies the first task GPU 7, so a node with its numbers is denied too."""
    device = "/dev/infiniband/uverbs0"
    with (
        guests[0].changed(f"chmod 600 {device}", f"chmod 666 {device}"),
        guests[1].changed(f"mv {device} /dev/kept; mknod -m 666 {device} c 195 7", f"mv /dev/kept {device}"),
    ):
        _, said = srun(guests[0], "-C gpupod -N2 --ntasks-per-node=2 --gpus-per-task=4")
        report = guests[0].run("gpupod check --quiet", check=False)
    mode, cgroup = sorted(line for line in said if "rdma-" in line)
    assert re.match(f"gpupod: pod1: rdma-access: mlx5_0: the user may not open {device}.*Fix: `chmod", mode)
    assert re.match(f"gpupod: pod2: rdma-access: mlx5_0: the device cgroup denies {device}.*Fix: ", cgroup)
    assert report.returncode == 1 and "rdma-access: mlx5_0: only root" in report.stdout


def test_a_low_memlock_limit_is_given_as_the_task_has_it(guests):
    """openucx/ucx#8229"""
    found, said = srun(guests[0], FOUR_TASKS, "ulimit -S -l 64;")
    assert [task.memlock for task in found] == [64 * 1024] * 4
    nodes = [re.match(r"gpupod: (pod\d): memlock: .*64 KiB.*Fix: ", line)[1] for line in said]
    assert sorted(nodes) == ["pod1", "pod2"]


def test_a_link_local_gid_index_is_kept_and_the_right_one_named(guests):
    """NVIDIA/nccl#769. On Soft-RoCE entry 0 is link-local and entry 1 has the IPv4 address."""
    found, said = srun(guests[0], FOUR_TASKS, "NCCL_IB_GID_INDEX=0")
    assert {task.env["NCCL_IB_GID_INDEX"] for task in found} == {"0"}
    assert len(said) == 2
    for line in said:
        assert re.search(r"roce-gid: .*NCCL_IB_GID_INDEX.*link-local.*\b1\b", line)


def test_fail_keeps_the_program_off_the_faulty_node_and_ends_the_step(guests):
    """Only gpupod can end the step before its time limit. `guests` then checks that no node is drained."""
    program = "sh -c 'touch started; exec sleep 1000'"
    with mtu_1500(guests[1], 0):
        result = guests[0].run(f"srun {FOUR_TASKS} --wait=0 --gpupod-check=fail {program}", user=USER, check=False)
    assert result.returncode != 0
    fault, stop = messages(result.stderr)
    assert fault.startswith("gpupod: pod2: roce-mtu:") and "the step is stopped" in stop
    assert "started" not in guests[1].run("ls", user=USER).stdout


def test_hidden_peers_are_told_once_and_the_remedy_works(guest):
    """NVIDIA/nccl#1066 and open-mpi/ompi#11949"""
    options = "-n8 -c2 --gpus-per-task=1"
    _, (line,) = srun(guest, options)
    remedy = re.search(r"Fix: add (\S+)", line)[1]
    found, said = srun(guest, f"{options} {remedy}")
    assert said == []
    assert [task.minors for task in found] == [set(range(8))] * 8
    assert_one_task_beside_each_gpu(found)


def test_real_ucx_opens_just_the_rail_that_each_task_was_given(guest):
    step = "srun -C gpupod --gres=gpu:8 -n2 --gpu-bind=map_gpu:1,6 --label ucx_info -p -u t"
    output = guest.run(step, user=USER).stdout
    assert "WARN" not in output and "ERROR" not in output
    assert set(re.findall(r"^(\d): .* rc_verbs/(\S+)", output, re.MULTILINE)) == {("0", "mlx5_1:1"), ("1", "mlx5_6:1")}


def test_ucx_without_verbs_connects_over_tcp(guest):
    """As in an image that has UCX, but no driver for the rails."""
    hidden = "unshare --user --map-root-user --mount sh -c 'mount -t tmpfs none /dev/infiniband; ucx_info -e -u t -P inter'"
    assert re.search(r"lane\[0\].*tcp/front0", guest.run(f"srun --gres=gpu:1 {hidden}", user=USER).stdout)
    (task,), _ = srun(guest, "--gres=gpu:1", "UCX_TLS=^tcp")
    assert task.env["UCX_NET_DEVICES"] == task.env["GPUPOD_NICS"]


def test_a_capture_replays_to_the_same_plan_and_faults(guest):
    def answers(plan, check):
        planned = guest.run(f"gpupod plan --ntasks 8 --json {plan}").stdout
        return json.loads(planned)["tasks"], guest.run(f"gpupod check --quiet {check}", check=False).stdout

    with port_down(guest, 6), mtu_1500(guest, 1):
        guest.run("rm -rf /tmp/capture && gpupod capture /tmp/capture")
        live = answers("", "")
    assert answers("--topology /tmp/capture", "--root /tmp/capture") == live
    assert live[0][6]["nics"] == ["mlx5_7:1"] and "mlx5_6" in live[1] and "mlx5_1" in live[1]
    assert guest.run(r"grep -rE '10\.77\.|0a4d:|52:54:00|5054:00|pod1' /tmp/capture", check=False).stdout == ""
