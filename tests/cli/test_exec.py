"""`gpupod exec` on a replayed machine, where it exports the plan and binds nothing."""

import json

import pytest
from harness import machines


@pytest.fixture(scope="module")
def dgx(tmp_path_factory):
    return machines.write_capture(machines.build("dgx-a100-shuffled"), tmp_path_factory.mktemp("exec") / "node")


@pytest.fixture
def worker(gpupod, dgx):
    def run(*options, **env):
        output = gpupod("exec", "--topology", dgx, *options, "env", env=env).stdout
        return dict(line.split("=", 1) for line in output.splitlines())

    return run


@pytest.mark.parametrize(
    "launcher",
    [
        {"LOCAL_RANK": "5", "LOCAL_WORLD_SIZE": "8"},
        {"LOCAL_RANK": "5"},
        {"OMPI_COMM_WORLD_LOCAL_RANK": "5", "OMPI_COMM_WORLD_LOCAL_SIZE": "8"},
        {"MPI_LOCALRANKID": "5", "MPI_LOCALNRANKS": "8"},
        {"LOCAL_RANK": "5", "OMPI_COMM_WORLD_LOCAL_RANK": "0", "OMPI_COMM_WORLD_LOCAL_SIZE": "1"},
        {"LOCAL_RANK": "5", "LOCAL_SIZE": "8", "OMPI_COMM_WORLD_LOCAL_RANK": "0", "OMPI_COMM_WORLD_LOCAL_SIZE": "1"},
        {"LOCAL_RANK": "5", "OMPI_COMM_WORLD_LOCAL_RANK": "5", "OMPI_COMM_WORLD_LOCAL_SIZE": "8"},
        # As pyxis sets it in PyTorch's images.
        {"LOCAL_RANK": "0", "OMPI_COMM_WORLD_LOCAL_RANK": "5", "OMPI_COMM_WORLD_LOCAL_SIZE": "8"},
        {"LOCAL_RANK": "1", "SLURM_LOCALID": "1", "MPI_LOCALRANKID": "5", "MPI_LOCALNRANKS": "8"},
    ],
)
def test_a_worker_gets_its_ranks_part_of_the_plan(gpupod, dgx, worker, launcher):
    """pytorch/pytorch#115305."""
    planned = json.loads(gpupod("plan", "--json", "--ntasks=8", "--topology", dgx).stdout)["tasks"][5]["env"]
    assert planned.items() <= worker(**launcher).items()


@pytest.mark.parametrize("devices", ["7,2", "GPU-0000bd,GPU-000047"])
def test_the_order_of_visible_devices_counts(worker, devices):
    variables = worker("--visible=own", LOCAL_RANK="0", LOCAL_WORLD_SIZE="2", CUDA_VISIBLE_DEVICES=devices)
    assert (variables["GPUPOD_GPUS"], variables["CUDA_VISIBLE_DEVICES"]) == ("0000:bd:00.0", "7")


def test_what_the_outer_task_got_is_computed_afresh(worker):
    outer = worker(LOCAL_RANK="0", LOCAL_WORLD_SIZE="1")
    inner = worker(**outer | {"LOCAL_RANK": "1", "LOCAL_WORLD_SIZE": "8", "NCCL_IB_HCA": "mine"})
    assert inner["UCX_NET_DEVICES"] == inner["APPTAINERENV_UCX_NET_DEVICES"] == outer["UCX_NET_DEVICES"].split(",")[1]
    assert inner["NCCL_IB_HCA"] == "mine" and "APPTAINERENV_NCCL_IB_HCA" not in inner


def test_off_runs_the_program_untouched(worker):
    assert "GPUPOD_GPUS" not in worker(LOCAL_RANK="0", GPUPOD="off")


def test_a_failure_of_its_own_still_runs_the_program(gpupod, dgx):
    env = {"LOCAL_RANK": "0", "CUDA_VISIBLE_DEVICES": "9"}
    result = gpupod("exec", "--topology", dgx, "--", "sh", "-c", "exit 7", env=env, status=7)
    assert "worker 0: runs as it was started: CUDA_VISIBLE_DEVICES=9 does not fit the 8 GPUs" in result.stderr


@pytest.mark.parametrize(
    ("arguments", "env", "cause"),
    [
        ([], {"LOCAL_RANK": "0"}, "exec needs a program"),
        (["true"], {}, "neither LOCAL_RANK nor an MPI's"),
        (["true"], {"LOCAL_RANK": "8", "LOCAL_WORLD_SIZE": "8"}, "LOCAL_RANK: '8' is not a whole number from 0 to 7"),
        (["--map=x", "true"], {"LOCAL_RANK": "0"}, "--map: 'x' is not cyclic, block or first"),
        (["/nonexistent"], {"LOCAL_RANK": "0"}, "cannot run /nonexistent: No such file"),
    ],
)
def test_bad_input_is_named(gpupod, dgx, arguments, env, cause):
    assert cause in gpupod("exec", "--topology", dgx, *arguments, env=env, status=2).stderr
