"""A node that misbehaves under real daemons. `guest` checks after each test that it is not drained."""

import pytest

from harness.probe import ALL_RAILS, assert_one_task_beside_each_gpu, srun

STEP = "-n8 -c2 --gres=gpu:8"
CACHE = "/run/gpupod/machine"


def assert_step_is_placed_in_silence(guest):
    found, said = srun(guest, STEP)
    assert_one_task_beside_each_gpu(found)
    assert said == []


@pytest.mark.parametrize(
    "damage",
    [
        "truncate -s 100 $file",
        "printf 'XXXXXXXX' | dd of=$file bs=8 seek=3 conv=notrunc",
        "chown user $file",
    ],
    ids=["cut short", "garbled", "not root's"],
)
def test_a_damaged_cache_is_replaced_whole(guest, damage):
    guest.run("[ -f /run/gpupod/machine ] || srun --gres=gpu:1 true")
    # The link keeps the old file, which a write in place would change.
    guest.run(f"for file in /run/gpupod/*; do {damage}; done; ln -f {CACHE} /run/old; cp /run/old /tmp/old")
    assert_step_is_placed_in_silence(guest)
    guest.run(f"cmp /run/old /tmp/old && [ ! {CACHE} -ef /run/old ] && [ -O {CACHE} ] && rm /run/old")


def test_a_full_run_costs_only_the_cache(guest):
    with guest.changed("rm -rf /run/gpupod; ! cat /dev/zero >/run/filler", "rm /run/filler"):
        assert_step_is_placed_in_silence(guest)
        assert guest.run("find /run -path '/run/gpupod/*'").stdout == ""


def test_an_nvml_that_hangs_is_told_and_leaves_no_process(guest, nvml):
    with nvml("HANG"):
        found, (line,) = srun(guest, f"{STEP} --gpupod-check=fail")
    assert "NVML did not answer" in line
    assert_one_task_beside_each_gpu(found)
    assert guest.run("grep -l libnvidia-ml /proc/[0-9]*/maps", check=False).stdout == ""


def test_a_nic_that_vanishes_is_dropped_at_once_and_used_when_it_is_back(guest):
    assert_step_is_placed_in_silence(guest)
    bring_back = "rdma link add mlx5_4 type rxe netdev rail4 && chmod 666 /dev/infiniband/*"
    with guest.changed("rdma link delete mlx5_4", bring_back):
        found, _ = srun(guest, STEP)
        report = guest.run("gpupod check --quiet", check=False)
    assert {task.env["NCCL_IB_HCA"] for task in found} == {ALL_RAILS.replace("mlx5_4:1,", "")}
    assert found[4].env["UCX_NET_DEVICES"].startswith("mlx5_5:1,")
    assert report.returncode == 1 and "nic-count" in report.stdout
    assert_step_is_placed_in_silence(guest)
