"""What the other tests take for granted about the guests."""

import pytest

from harness.guest import GPU_NUMA_NODES, GPUS, USER, GuestError


def test_gpus_and_nics_sit_as_in_a_dgx_a100(guest):
    gpus = guest.run(f"cd /sys/bus/pci/devices; cat {{{','.join(GPUS)}}}/{{vendor,numa_node}}").stdout.split()
    assert gpus == [word for node in GPU_NUMA_NODES for word in ("0x10de", str(node))]
    nics = guest.run("cat /sys/class/net/rail?/device/../numa_node").stdout.split()
    assert nics == [str(node) for node in GPU_NUMA_NODES]


def test_commands_run_as_the_user_and_within_their_limit(guest):
    assert guest.run("id -u; id -G; ulimit -l", user=USER).stdout.split() == ["1000", "1000", "unlimited"]
    assert guest.run("exit 3", check=False).returncode == 3
    with pytest.raises(GuestError, match="overran"):
        guest.run("sleep 100", seconds=0.5, check=False)
