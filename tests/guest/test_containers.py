"""Binding and variables reach a program in a container, past the image's own values."""

import shutil
import subprocess

import pytest

from harness.conda import conda_prefix
from harness.guest import USER
from harness.guest_cluster import Site
from harness.launchers import LIKE_TORCHRUN
from harness.probe import ALL_RAILS, assert_one_task_beside_each_gpu, batch, count_beside_their_gpu, messages, tasks

IMAGE_VARIABLES = {name: "from-image" for name in ("NCCL_IB_HCA", "UCX_NET_DEVICES", "NCCL_DEBUG")}
STAND_IN = "/opt/container_plugin.so"
GPUPOD_FIRST = Site(plugstack=f"required {{plugin}}\nrequired {STAND_IN}")
GPUPOD_LAST = Site(plugstack=f"required {STAND_IN}\nrequired {{plugin}}")


@pytest.fixture(scope="module")
def image_root(compile_program, tmp_path_factory):
    """A tree with a shell and the tests' programs, and with no /sys, /proc or device."""
    root = tmp_path_factory.mktemp("image") / "root"
    for folder in ("bin", "dev", "etc", ".singularity.d/env"):
        (root / folder).mkdir(parents=True)
    shutil.copy(compile_program("probe", "-static"), root / "bin")
    shutil.copy(compile_program("worker", "-static", "-pthread"), root / "bin")
    (root / "bin/like-torchrun").write_text(LIKE_TORCHRUN)
    (root / "bin/like-torchrun").chmod(0o755)
    (root / "dev/null").touch()
    shutil.copy("/bin/busybox", root / "bin/sh")
    settings = [f"{name}={value}\n" for name, value in IMAGE_VARIABLES.items()]
    (root / "etc/environment").write_text("".join(settings))
    (root / "etc/passwd").touch()
    (root / "etc/group").touch()
    (root / ".singularity.d/env/90-environment.sh").write_text("".join(f"export {line}" for line in settings))
    return root


@pytest.fixture(scope="module")
def apptainer(session_cluster, image_root):
    """Puts Apptainer and /opt/image.sif in pod1, and returns the start of a command that needs them."""
    prefix = conda_prefix("apptainer")
    image = image_root.with_name("image.sif")
    environment = {"PATH": f"{prefix}/bin:/usr/bin", "HOME": str(image.parent)}
    subprocess.run([prefix / "bin/apptainer", "-q", "build", image, image_root], env=environment, check=True)
    session_cluster.start()[0].put({str(prefix): prefix, "/opt/image.sif": image})
    return f"PATH={prefix}/bin:$PATH"


@pytest.mark.parametrize("flags", ["", "--cleanenv"])
def test_real_apptainer(guest, apptainer, flags):
    step = "srun -C gpupod --gres=gpu:8 -n2 --gpu-bind=map_gpu:1,6"
    result = guest.run(f"{apptainer} {step} apptainer exec {flags} /opt/image.sif probe", user=USER)
    found = sorted(tasks(result.stdout), key=lambda task: min(task.cpus))
    assert [task.sockets for task in found] == [{0}, {1}]
    assert [task.memory for task in found] == [("preferred", {3}), ("preferred", {5})]
    assert [task.env["UCX_NET_DEVICES"] for task in found] == ["mlx5_1:1,front0", "mlx5_6:1,front0"]
    for task in found:
        assert (task.env["NCCL_IB_HCA"], task.env["NCCL_DEBUG"]) == (ALL_RAILS, "from-image")
        assert ("SLURM_JOB_ID" in task.env) == (not flags)


def site_nccl_conf(guest):
    return guest.changed("echo NCCL_IB_HCA==mlx5_2,mlx5_3 >/etc/nccl.conf", "rm /etc/nccl.conf")


def test_workers_in_real_apptainer_are_placed_and_get_the_hosts_nccl_conf(guest, apptainer):
    container = "apptainer exec --contain --cleanenv --env WORKER_CPUS=2 /opt/image.sif"
    with site_nccl_conf(guest):
        found = tasks(guest.run(f"{apptainer} srun -C gpupod --gres=gpu:8 {container} like-torchrun 8 worker", user=USER).stdout)
    assert count_beside_their_gpu(found) == 8
    assert {task.env["NCCL_IB_HCA"] for task in found} == {"=mlx5_2,mlx5_3"}


def test_mpiruns_ranks_in_real_apptainer_are_placed(guest, apptainer):
    script = f"{apptainer} GPUPOD_MAP=first mpirun -np 3 apptainer exec /opt/image.sif worker ranks"
    assert count_beside_their_gpu(batch(guest, "-C gpupod --gres=gpu:8 -n8", script)[0], range(3)) == 3


@pytest.fixture(scope="module")
def container_plugin(session_cluster, compile_program, image_root):
    plugin = compile_program("container_plugin", "-shared", "-fPIC")
    session_cluster.start()[0].put({STAND_IN: plugin, "/opt/image": image_root})


@pytest.fixture(scope="module", params=[GPUPOD_FIRST, GPUPOD_LAST], ids=["gpupod first", "gpupod last"])
def order(request, container_plugin):
    return request.param


def in_container(cluster, order, options, variables=""):
    (guest,) = cluster.start(order)
    result = guest.run(f"{variables} srun {options} --container-image=/opt/image /bin/probe", user=USER)
    return tasks(result.stdout), messages(result.stderr)


def test_gpupods_values_beat_the_images(cluster, order):
    """NVIDIA/pyxis#26"""
    found, _ = in_container(cluster, order, "-n8 -c2 --gpus-per-task=1")
    assert_one_task_beside_each_gpu(found)
    for task in found:
        assert (task.env["NCCL_IB_HCA"], task.env["NCCL_DEBUG"]) == (ALL_RAILS, "from-image")
        assert "PYXIS_CONTAINER_ENV" not in task.env


def test_workers_in_an_image_are_placed_and_get_the_hosts_nccl_conf(cluster, order):
    (guest,) = cluster.start(order)
    step = "WORKER_CPUS=2 srun -C gpupod --gres=gpu:8 --container-image=/opt/image"
    with site_nccl_conf(guest):
        found = tasks(guest.run(f"{step} /bin/sh -c 'PATH=/bin LOCAL_RANK=0 like-torchrun 8 worker'", user=USER).stdout)
    assert count_beside_their_gpu(found) == 8
    assert {task.env["NCCL_IB_HCA"] for task in found} == {"=mlx5_2,mlx5_3"}


def test_the_users_value_is_kept_and_the_images_where_gpupod_has_none(cluster, order):
    mine = "NCCL_IB_HCA==mlx5_2:1 UCX_TLS=tcp NCCL_DEBUG=INFO PYXIS_CONTAINER_ENV=NCCL_DEBUG"
    (task,), _ = in_container(cluster, order, "--gres=gpu:8", mine)
    wanted = {"NCCL_IB_HCA": "=mlx5_2:1", "UCX_NET_DEVICES": "from-image", "NCCL_DEBUG": "INFO"}
    assert {name: task.env[name] for name in wanted} == wanted
    assert task.env["PYXIS_CONTAINER_ENV"] == "NCCL_DEBUG"


def test_under_the_users_container_env_gpupod_wins_or_gives_the_fix(cluster, order):
    options = "-n8 -c2 --gres=gpu:8 --container-env=NCCL_DEBUG"
    found, said = in_container(cluster, order, options)
    if order is GPUPOD_FIRST:
        assert found[0].env["NCCL_IB_HCA"] == "from-image"
        (note,) = said
        names = note.removesuffix(" to --container-env").split()[-1]
        found, said = in_container(cluster, order, f"{options},{names}")
    assert said == []
    assert_one_task_beside_each_gpu(found)
    assert {task.env["NCCL_IB_HCA"] for task in found} == {ALL_RAILS}
