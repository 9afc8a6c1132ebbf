"""Host memory stays out of the NUMA nodes that stand for GPU memory, by the real kernel's account."""

import re

import pytest

from harness.grace_guest import GPU_MEMORY, MODELS, NODE, like_grace
from harness.guest import USER

MORE_THAN_A_NODE = 540  # megabytes


@pytest.fixture(scope="module")
def grace(session_cluster, compile_program):
    with like_grace(session_cluster) as guest:
        guest.put({"/usr/local/bin/fill": compile_program("fill", "-static")})
        yield guest


def nodes_filled(guest, *commands):
    """For each command, the NUMA nodes on which its pages landed when the task beside GPU 0 ran it."""
    script = f"[ $SLURM_PROCID != 0 ] || {{ {' && '.join(commands)}; }}"
    output = guest.run(f"srun {NODE} -n2 --gpupod-map=first --gpupod-bind=local sh -c '{script}'", user=USER).stdout
    return [set(map(int, re.findall(r" N(\d)=", line))) for line in re.findall("^fill .*", output, re.MULTILINE)]


def test_a_full_node_spills_into_other_host_memory_and_gpu_memory_can_still_be_asked_for(grace):
    near, spilled, asked = nodes_filled(grace, "fill 8", f"fill {MORE_THAN_A_NODE}", "fill 8 4")
    assert (near, asked) == ({3}, {4})
    assert spilled > {3} and not spilled & GPU_MEMORY


def test_without_c2c_such_nodes_are_host_memory_and_a_preference_spills_into_them(grace):
    with grace.changed(f"mv {MODELS} /tmp/models", f"mv /tmp/models {MODELS}"):
        (spilled,) = nodes_filled(grace, f"fill {MORE_THAN_A_NODE}")
    assert spilled >= {3, 4}  # and further, if earlier tests have left those two little room
