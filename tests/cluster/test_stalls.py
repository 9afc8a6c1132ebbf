"""A read that never returns, on a real Slurm whose node replays a capture. tests/guest has the cgroups."""

import json
import os
import subprocess
import sys

import pytest

from harness import machines
from harness.cluster import IS_ROOT, Nodes
from harness.daemon import wait_for
from harness.faults import Capture, pci, port

STEP = "srun --propagate=NONE --gres=gpu:2 -n2 --gpupod-check=fail"
SHOW = ["sh", "-c", 'echo "$GPUPOD_GPUS/$GPUPOD_NICS/${NCCL_IB_HCA:+listed}"']


@pytest.fixture(scope="module")
def site(start_module_cluster):
    return start_module_cluster([Nodes("pod", 2)])


@pytest.fixture
def node(site, public_dir, request):
    """A capture of this test's own, since a stall is remembered."""
    folder = public_dir / f"node{abs(hash(request.node.name))}"
    capture = Capture(machines.build("hgx-a100-roce"), folder)
    (folder / "profiles").mkdir()
    (folder / "gpupod.conf").write_text(f"[node]\ntopology = {folder}\nprofile_dir = {folder}/profiles\n")
    site.write("plugstack.conf", f"required {site.plugin_dir}/spank_gpupod.so conf={folder}/gpupod.conf\n")
    yield capture
    wait_for(lambda: set(site.node_states().values()) == {"idle"}, "the nodes to be idle and undrained", 60)


def run(site, options="-w pod1", env=None):
    """The first task's GPU, NICs and NCCL list, and gpupod's lines."""
    result = site.run([*STEP.split(), *options.split(), *SHOW], env=env, check=True, timeout=60)
    return sorted(result.stdout.split())[0].split("/"), [line for line in result.stderr.splitlines() if "gpupod:" in line]


def run_twice(site, attempts, **how):
    """Only the first step may wait."""
    first = run(site, **how)
    assert (run(site, **how), attempts()) == (first, 1)
    return first


def test_a_gpu_that_hangs_matters_only_to_a_step_that_holds_it(site, node, stalled):
    with stalled(node.folder / f"proc/driver/nvidia/gpus/{node.gpus[7]}/information") as attempts:
        assert run_twice(site, attempts) == ([node.gpus[0], "mlx5_0:1", "listed"], [])
        _, (line,) = run(site, "-w pod1 --gres=gpu:8 --gpupod-map=block")
    assert f"gpu-count: {node.gpus[7]}: the driver did not describe this GPU in time" in line


def test_a_driver_that_hangs_for_every_gpu_still_lets_tasks_be_placed(site, node, stalled):
    with stalled(node.folder / "proc/driver/nvidia/gpus") as attempts:
        placement, _ = run(site)
        first = attempts()
        assert (placement, run(site)[0], attempts()) == ([node.gpus[0], "mlx5_0:1", "listed"], placement, first)


def test_a_port_that_hangs_costs_the_rails_and_no_false_alarm(site, node, stalled):
    with stalled(node.folder / port("mlx5_3", "rate")) as attempts:
        placement, (line,) = run_twice(site, attempts)
        assert len(run(site, "-N2")[1]) == 2
    assert placement == [node.gpus[0], "", ""]
    assert "a network adapter did not answer within 3 s, so tasks get no rails" in line


def test_a_reading_that_hangs_leaves_the_other_checks(site, node, stalled, gpupod):
    node.lose_gpudirect()
    with stalled(node.folder / pci(node.gpus[7], "current_link_width")) as attempts:
        for _ in range(2):
            result = site.run(f"{STEP} -N2 --gpupod-check=warn true", check=True)
            assert result.stderr.count("gpudirect-rdma: node: GPUDirect RDMA will not work") == 2
        assert attempts() <= 2  # the two nodes start together
        rows = json.loads(gpupod("check", "--json", "--root", node.folder, status=1).stdout)["checks"]
    assert ("pcie-link", "unknown", "a PCIe device did not answer within 3 s") in {
        (row["id"], row["status"], row["detail"]) for row in rows
    }


@pytest.mark.parametrize("name", ["gpupod.conf", "profiles"])
def test_without_the_sites_files_tasks_run_as_slurm_placed_them(site, node, stalled, name):
    with stalled(node.folder / name) as attempts:
        placement, (line,) = run_twice(site, attempts)
    assert placement == ["", "", ""]
    assert "tasks run as Slurm placed them" in line and f"{name} did not answer within 3 s" in line


def test_a_home_that_hangs_costs_its_user_only_nccls_variables(site, node, stalled, ordinary_user):
    home = node.folder / "home"
    home.mkdir()
    with stalled(home) as attempts:
        placement, (line,) = run_twice(site, attempts, env={"HOME": str(home)})
        assert run(site) == ([node.gpus[0], "mlx5_0:1", "listed"], [])
        wait_for(lambda: set(site.node_states().values()) == {"idle"}, "the steps to end", 30)
    assert placement == [node.gpus[0], "mlx5_0:1", ""]
    assert "nccl.conf did not answer within 5 s, so tasks get no NCCL_* variable" in line


def test_a_stuck_child_does_not_hold_up_a_step_under_linuxproc(start_cluster, node, stalled):
    arguments = [f"conf={node.folder}/gpupod.conf"]
    site = start_cluster([Nodes("pod", 1)], spank_args=arguments, slurm_conf=["ProctrackType=proctrack/linuxproc"])
    home = node.folder / "home"
    home.mkdir()
    with stalled(home), stalled(node.folder / port("mlx5_3", "rate")):
        assert run(site, env={"HOME": str(home)})[0] == [node.gpus[0], "", ""]
        wait_for(lambda: site.node_states() == {"pod1": "idle"}, "the node to be idle and undrained", 30)


def test_a_cufile_json_that_hangs_costs_nothing_else(site, node, stalled):
    settings = node.folder / "own-cufile.json"
    settings.write_text("{}")
    with stalled(settings) as attempts:
        for _ in range(2):
            assert run(site, "-w pod1 -n1", {"CUFILE_ENV_PATH_JSON": str(settings)})[1] == []
        assert attempts() == 1


def test_the_check_command_tries_again_and_clears_what_was_remembered(site, node, stalled, gpupod):
    with stalled(node.folder / port("mlx5_3", "rate")):
        run(site)
    assert run(site)[0][1] == ""
    gpupod("check", "--root", node.folder, status=0)
    assert run(site) == ([node.gpus[0], "mlx5_0:1", "listed"], [])


def test_a_capture_passes_over_a_file_that_hangs(node, stalled, gpupod, tmp_path):
    information = "proc/driver/nvidia/gpus/{}/information"
    with stalled(node.folder / information.format(node.gpus[0])):
        gpupod("capture", "--root", node.folder, tmp_path / "copy", status=0)
    assert (tmp_path / "copy" / information.format(node.gpus[0])).read_text() == ""
    assert "Device Minor" in (tmp_path / "copy" / information.format(node.gpus[1])).read_text()
