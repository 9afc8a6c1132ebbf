"""The health checks at launch, on a real Slurm whose nodes replay captures."""

import os
import shutil

import pytest

from cluster.on_live_node import OnLiveNode
from harness import machines
from harness.cluster import Nodes
from harness.daemon import wait_for
from harness.faults import LIMITS, PEERMEM, Capture, limits, port

# The limit of the machine that runs the tests is not the replayed nodes'.
SRUN = "srun --propagate=NONE"
TWO_NODES = f"{SRUN} -w pod[1-2] --gres=gpu:8 --ntasks-per-node=8"
ONE_NODE = f"{SRUN} -w pod2 --gres=gpu:8 -n8"
ONE_GPU = f"{SRUN} -w pod2 --gres=gpu:1 -n1"


@pytest.fixture(scope="module")
def nodes(public_dir):
    """pod1 stays healthy, pod2 is for faults, and pod3 has never had a NIC."""
    names = {"pod1": "hgx-a100-roce", "pod2": "hgx-a100-roce", "pod3": "hgx-a100-no-nic"}
    return {node: Capture(machines.build(name), public_dir / node) for node, name in names.items()}


@pytest.fixture(scope="module")
def site(start_module_cluster, nodes):
    wrappers = {node: ["env", "-C", capture.folder] for node, capture in nodes.items()}
    # Only the backfill scheduler starts heterogeneous jobs.
    quick = ["SchedulerParameters=batch_sched_delay=0,sched_min_interval=0,sched_interval=1,bf_interval=1"]
    return start_module_cluster([Nodes("pod", 3)], spank_args=["topology=."], wrappers=wrappers, slurm_conf=quick)


@pytest.fixture
def cluster(site):
    yield site
    wait_for(lambda: set(site.node_states().values()) == {"idle"}, "the nodes to be idle and undrained", 60)
    site.check_daemons()
    (site.dir / "gpupod.conf").unlink(missing_ok=True)


@pytest.fixture
def pod2(nodes):
    yield nodes["pod2"]
    nodes["pod2"].mend()


def said(cluster, srun, env=None):
    """gpupod's lines in a step that must run."""
    result = cluster.run(f"{srun} echo started", env=env, check=True)
    assert "started" in result.stdout
    return [line for line in result.stderr.splitlines() if "gpupod:" in line]


def test_a_healthy_node_prints_nothing(cluster):
    for step in (TWO_NODES, ONE_NODE, ONE_GPU):
        assert cluster.run(f"{step} --gpupod-check=fail true", check=True).stderr == ""


def test_a_node_that_never_had_a_nic_prints_nothing(cluster, nodes):
    nodes["pod3"].write(LIMITS, limits(65536, 65536))
    assert said(cluster, f"{SRUN} -w pod[1,3] --gres=gpu:8 --ntasks-per-node=8 --gpupod-check=fail") == []


def test_one_line_names_the_node_without_gpudirect_rdma(cluster, pod2):
    """NVIDIA/nccl#897"""
    pod2.lose_gpudirect()
    (line,) = said(cluster, TWO_NODES)
    assert "gpupod: pod2: gpudirect-rdma" in line
    assert "nvidia_peermem is not loaded" in line
    assert "Fix: `modprobe nvidia-peermem`" in line
    pod2.record(dmabuf=True)
    assert said(cluster, TWO_NODES) == []


def test_each_cause_has_one_line_however_many_rails_it_hits(cluster, pod2):
    for rail in ("mlx5_2", "mlx5_3", "mlx5_7"):
        pod2.write(f"sys/class/net/{pod2.machine.nic(rail).netdev}/mtu", "1500\n")
    pod2.take_down("mlx5_1")
    down, mtu = said(cluster, TWO_NODES)
    assert "pod2: rdma-port: mlx5_1: the rail is down" in down
    assert "pod2: roce-mtu: mlx5_2" in mtu
    assert "likewise mlx5_3, mlx5_7" in mtu


def test_uniform_choices_and_old_errors_are_not_told_but_a_missing_device_is(cluster, pod2):
    for nic in pod2.machine.rdma_nics:
        pod2.write(f"sys/class/net/{nic.netdev}/mtu", "4200\n")
        pod2.write(f"sys/bus/pci/devices/{nic.address}/current_link_width", "8\n")
        pod2.write(port(nic.name, "counters/link_downed"), "99\n")
        pod2.record("ports", f"{nic.name}:1", pfc_mask=0)
    pod2.remove("dev/infiniband/uverbs2")
    (line,) = said(cluster, TWO_NODES)
    assert "pod2: rdma-access: mlx5_2: /dev/infiniband/uverbs2 does not exist" in line
    assert said(cluster, ONE_NODE) == []


def test_port_state_is_read_afresh(cluster, pod2):
    assert said(cluster, TWO_NODES) == []
    pod2.take_down("mlx5_6")
    assert len(said(cluster, TWO_NODES)) == 1
    pod2.mend()
    assert said(cluster, TWO_NODES) == []


def test_the_network_does_not_matter_to_a_job_of_one_node(cluster, pod2):
    pod2.lose_gpudirect()
    pod2.take_down("mlx5_0")
    pod2.write(LIMITS, limits(65536, 65536))
    assert said(cluster, f"{ONE_NODE} --gpupod-check=fail") == []


def test_another_jobs_rail_and_gpu_do_not_matter(cluster, pod2):
    pod2.take_down("mlx5_9")
    pod2.record("nvml", "gpus", pod2.gpus[7], links_up=10)
    assert said(cluster, f"{SRUN} -w pod[1-2] --gres=gpu:2 --ntasks-per-node=2 --gpupod-check=fail") == []
    assert len(said(cluster, TWO_NODES)) == 2


def test_another_jobs_missing_rail_does_not_matter(cluster, pod2):
    pod2.remove("sys/class/infiniband/mlx5_9")
    rails = ",".join(f"mlx5_{rail}" for rail in "01236789")
    for conf in ("", f"[node]\nrails = {rails}\n"):
        cluster.write("gpupod.conf", conf)
        assert said(cluster, f"{SRUN} -w pod[1-2] --gres=gpu:2 --ntasks-per-node=2 --gpupod-check=fail") == []
        (line,) = said(cluster, TWO_NODES)
        assert "pod2: nic-count" in line


def test_a_launchers_daemon_is_judged_on_the_steps_own_gpus(cluster, pod2):
    shutil.copy("/bin/true", cluster.home / "orted")
    step = f"{SRUN} -w pod2 --gres=gpu:2 -n1 --gpupod-check=fail ./orted"
    pod2.record("nvml", "gpus", pod2.gpus[7], lost=True)
    assert cluster.run(step, check=True).stderr == ""
    pod2.record("nvml", "gpus", pod2.gpus[1], lost=True)
    result = cluster.run(step)
    assert result.returncode != 0 and f"{pod2.gpus[1]}: the GPU has fallen off the bus" in result.stderr


def test_nvlink_matters_to_several_gpus_and_fabric_manager_to_any(cluster, pod2):
    pod2.record("nvml", "gpus", pod2.gpus[0], links_up=10)
    assert said(cluster, ONE_GPU) == []
    (line,) = said(cluster, ONE_NODE)
    assert "10 of 12 NVLinks" in line
    pod2.stop_fabric_manager()
    for step in (ONE_GPU, ONE_NODE):
        (line,) = said(cluster, step)
        assert "fabric-manager" in line


def test_a_gpus_health_matters_to_any_step_that_holds_it(cluster, pod2):
    pod2.record("nvml", "gpus", pod2.gpus[0], remap_pending=1, recovery_action=5, fabric="ready", fabric_mask=0x9A)
    pod2.record("nvml", "gpus", pod2.gpus[7], uncorrectable_ecc=2)
    assert said(cluster, ONE_GPU) == []
    ecc, route = said(cluster, ONE_NODE)
    assert f"gpu-health: {pod2.gpus[7]}: 2 uncorrectable ECC errors" in ecc and "unhealthy route" in route
    assert "IMEX" in said(cluster, TWO_NODES)[0]
    pod2.record("nvml", "gpus", pod2.gpus[0], recovery_action=1)
    assert cluster.batch("-w pod2 --gres=gpu:1", f"{SRUN} true").count("asks for a reset") == 1


def test_a_step_without_gpus_is_not_checked(cluster, pod2):
    pod2.stop_fabric_manager()
    assert said(cluster, f"{SRUN} -w pod[1-2] --gpupod-check=fail") == []


def test_what_cannot_be_read_neither_prints_nor_stops(cluster, pod2):
    for path in (PEERMEM, "capture.json", LIMITS, port("mlx5_0", "rate"), port("mlx5_1", "gids/3")):
        pod2.make_unreadable(path)
    assert said(cluster, f"{TWO_NODES} --gpupod-check=fail") == []


def test_a_batch_script_is_told_once_that_cuda_cannot_start(cluster, pod2):
    pod2.record("nvml", "gpus", pod2.gpus[0], links_up=10)
    assert "gpupod:" not in cluster.batch("-w pod2 --gres=gpu:8 --gpupod-check=fail", "true")
    pod2.stop_fabric_manager()
    assert cluster.batch("-w pod2 --gres=gpu:8", "true").count("fabric-manager:") == 1
    steps = f"{SRUN} true; {SRUN} --export=NONE --gres=gpu:1 /bin/true"
    assert cluster.batch("-w pod2 --gres=gpu:8", steps).count("fabric-manager:") == 1


def test_fail_stops_a_batch_script_and_a_stopped_step_gives_its_cause_again(cluster, pod2):
    pod2.stop_fabric_manager()
    result = cluster.run("sbatch --wait -o stopped -w pod2 --gres=gpu:8 --gpupod-check=fail --wrap='echo started'")
    fault, stop = [line for line in (cluster.home / "stopped").read_text().splitlines() if "gpupod:" in line or "started" in line]
    assert result.returncode != 0 and "fabric-manager:" in fault and "the job is stopped" in stop

    output = cluster.batch("-w pod2 --gres=gpu:8", f"{SRUN} --gpupod-check=fail echo started; echo status $?")
    assert output.count("fabric-manager:") == 2 and "started" not in output and "status 1" in output


def test_an_exclusive_jobs_step_is_checked_though_it_names_no_gpu(cluster, pod2):
    pod2.stop_fabric_manager()
    assert cluster.batch("-w pod[1-2] --exclusive", f"{SRUN} true").count("pod2: fabric-manager:") == 1


@pytest.mark.parametrize(
    "option, env, conf",
    [
        ("--gpupod-check=fail", {}, ""),
        ("--gpupod-check=fail --kill-on-bad-exit", {}, ""),
        ("", {"GPUPOD_CHECK": "fail"}, ""),
        ("", {}, "[node]\ncheck = fail\n"),
    ],
    ids=["option", "kill-on-bad-exit", "variable", "site"],
)
def test_fail_stops_the_program_and_ends_the_step_elsewhere(cluster, pod2, option, env, conf):
    pod2.lose_gpudirect()
    cluster.write("gpupod.conf", conf)
    # Were pod1's tasks left to wait, the time limit would fail the test.
    result = cluster.run(f"{TWO_NODES} {option} sh -c 'echo $SLURMD_NODENAME; sleep 600'", env=env, timeout=25)
    assert result.returncode != 0
    assert "pod2" not in result.stdout
    assert result.stderr.count("pod2: gpudirect-rdma") == 1
    assert result.stderr.count("the step is stopped") == 1


def test_fail_ends_only_the_step(cluster, pod2):
    pod2.lose_gpudirect()
    script = f"{SRUN} --gpupod-check=fail sleep 600 || {SRUN} echo second step"
    assert cluster.batch("-w pod[1-2] --gres=gpu:8 --ntasks-per-node=1", script).count("second step") == 2


def test_fail_ends_every_part_of_a_heterogeneous_step(cluster, pod2):
    pod2.lose_gpudirect()
    step = f"{SRUN} -w pod1 --gres=gpu:8 sleep 600 : -w pod2 --gres=gpu:8 sleep 600"
    result = cluster.run(step, env={"GPUPOD_CHECK": "fail"}, timeout=90)
    assert result.returncode != 0
    assert "pod2: gpudirect-rdma" in result.stderr


def test_a_warning_does_not_stop_the_program(cluster, pod2):
    pod2.write(port("mlx5_2", "rate"), "100 Gb/sec (2X HDR)\n")
    (line,) = said(cluster, f"{TWO_NODES} --gpupod-check=fail")
    assert "rdma-rate: mlx5_2" in line


def test_checks_can_be_turned_off(cluster, pod2):
    pod2.lose_gpudirect()
    assert said(cluster, f"{TWO_NODES} --gpupod-check=off") == []
    assert said(cluster, TWO_NODES, {"GPUPOD": "off"}) == []
    cluster.write("gpupod.conf", "[node]\ncheck = fail\nskip_checks = gpudirect-rdma\n")
    assert said(cluster, TWO_NODES) == []


def test_a_mistyped_skip_checks_leaves_the_checks_on(cluster, pod2):
    cluster.write("gpupod.conf", "[node]\nskip_checks = roce_pfc\n")
    assert said(cluster, TWO_NODES) == []
    pod2.lose_gpudirect()
    (line,) = said(cluster, TWO_NODES)
    assert "gpudirect-rdma" in line


def test_the_limit_is_the_one_that_the_task_will_have(cluster):
    """openucx/ucx#8229. slurmd's own limit is fine; the submitting shell's is passed on."""
    step = "prlimit --memlock=65536: srun -w pod[1-2] --gres=gpu:8 --ntasks-per-node=8"
    result = cluster.run(f"{step} sh -c 'ulimit -l'", check=True)
    assert set(result.stdout.split()) == {"64"}
    assert result.stderr.count("limited to 64 KiB, as in the submitting shell") == 2
    assert "PropagateResourceLimitsExcept=MEMLOCK" in result.stderr
    assert said(cluster, f"{step} --propagate=NOFILE") == []


@pytest.mark.parametrize("propagate", ["", "--propagate=MEMLOCK", "--propagate=NONE"])
def test_slurmds_hard_limit_caps_the_tasks(cluster, pod2, propagate):
    pod2.write(LIMITS, limits(32768, 32768))
    lines = said(cluster, f"prlimit --memlock=65536: srun {propagate} -w pod[1-2] --gres=gpu:8")
    (line,) = (line for line in lines if "pod2" in line)
    assert "32 KiB" in line
    assert "LimitMEMLOCK=infinity" in line


def test_a_users_gid_index_is_kept_and_warned_of(cluster):
    """NVIDIA/nccl#769"""
    result = cluster.run(f"{TWO_NODES} printenv NCCL_IB_GID_INDEX", env={"NCCL_IB_GID_INDEX": "1"}, check=True)
    assert set(result.stdout.split()) == {"1"}
    assert result.stderr.count("NCCL_IB_GID_INDEX=1 names a link-local entry") == 2
    assert "at index 3" in result.stderr


def test_a_users_list_that_matches_nothing_is_told_as_text(cluster):
    lines = said(cluster, TWO_NODES, {"NCCL_IB_HCA": "%s%n\ngpupod: forged"})
    assert len(lines) == 2
    assert all("NCCL_IB_HCA: '%s%n?gpupod: forged' matches no active device" in line for line in lines)
    assert len(said(cluster, f"{ONE_NODE} --gpupod-check=fail", {"NCCL_IB_HCA": "nosuch"})) == 1
    assert said(cluster, ONE_GPU, {"NCCL_IB_HCA": "nosuch"}) == []


def test_a_list_from_the_batch_node_is_not_taken_for_the_users(cluster):
    script = f"{SRUN} -n2 true"
    assert cluster.batch("-w pod[1,3] --gres=gpu:8 --gpupod-check=fail", script) == ""


def test_storage_matters_only_to_a_job_that_names_its_settings(cluster, pod2, public_dir):
    pod2.remove("proc/driver/nvidia-fs")
    assert said(cluster, ONE_GPU) == []
    (public_dir / "cufile.json").write_text("{}")
    (line,) = said(cluster, ONE_GPU, {"CUFILE_ENV_PATH_JSON": str(public_dir / "cufile.json")})
    assert "gpudirect-storage: nvidia-fs" in line


def test_a_users_file_is_read_as_the_user(cluster, public_dir, ordinary_user):
    secret = public_dir / "secret.json"
    secret.write_text('{"properties": {"force_compat_mode": true}}')
    assert len(said(cluster, ONE_GPU, {"CUFILE_ENV_PATH_JSON": str(secret)})) == 1
    secret.chmod(0o600)
    assert said(cluster, ONE_GPU, {"CUFILE_ENV_PATH_JSON": str(secret)}) == []


class TestLiveNode(OnLiveNode):
    """A node that asks NVML, and has a cache."""

    STEP = "srun --gres=gpu:8 -n8 --gpupod-bind=none --gpupod-check=fail"
    START_MS = 300  # as a real one's, so that these short steps do not ask it again as they end

    def test_nvml_is_asked_once_a_minute_and_its_answers_are_roots(self, cluster, node):
        node.install_nvml("FABRIC_WAITING", gpu=3, START_MS=self.START_MS)
        for _ in range(3):
            (line,) = said(cluster, self.STEP)
            assert f"{node.capture.gpus[3]}: the GPU is still joining" in line
        assert node.nvml_starts() == 1
        assert (node.cache / "nvml").stat().st_mode & 0o777 == 0o600

    def test_an_answer_in_which_nvml_refused_a_gpu_is_not_kept_for_the_next_job(self, cluster, node):
        node.install_nvml("FORBIDDEN", gpu=7)
        assert said(cluster, self.STEP.replace("gpu:8 -n8", "gpu:2 -n2")) == []
        node.install_nvml("LINK_DOWN", gpu=7, keep_cache=True)
        (line,) = said(cluster, f"{self.STEP} --gpupod-check=warn")
        assert f"{node.capture.gpus[7]}: 17 of 18 NVLinks are up" in line

    def test_a_damaged_cache_is_discarded(self, cluster, node):
        node.install_nvml(START_MS=self.START_MS)
        assert said(cluster, self.STEP) == []
        for name in ("nvml", "pcie"):
            if (node.cache / name).exists():
                (node.cache / name).write_bytes(os.urandom((node.cache / name).stat().st_size))
        assert said(cluster, self.STEP) == []
        assert node.nvml_starts() == 2

    def test_a_hung_nvml_delays_one_step_and_stops_none(self, cluster, node):
        node.install_nvml("HANG")
        for _ in range(2):
            (line,) = said(cluster, self.STEP)
            assert "NVML did not answer within 5 s" in line
        assert node.nvml_starts() == 1
        wait_for(lambda: cluster.node_states() == {"pod1": "idle"}, "the node to be idle and undrained")

    def test_a_faulty_gpu_stops_only_the_steps_that_hold_it(self, cluster, node):
        """slurmstepd asks about all, and keeps the answers."""
        node.install_nvml("NOT_FOUND", gpu=7, START_MS=self.START_MS)
        assert said(cluster, self.STEP.replace("gpu:8 -n8", "gpu:2 -n2")) == []
        node.install_nvml(keep_cache=True)
        result = cluster.run(f"{self.STEP} echo started")
        assert result.returncode != 0 and f"gpu-count: {node.capture.gpus[7]}: " in result.stderr

    def test_a_job_cannot_choose_the_library(self, cluster, node, public_dir):
        node.install_nvml("LOST")
        (public_dir / "own").mkdir()
        (node.libraries / "libnvidia-ml.so.1").rename(public_dir / "own/libnvidia-ml.so.1")
        assert said(cluster, self.STEP, {"LD_LIBRARY_PATH": str(public_dir / "own")}) == []
        assert node.nvml_starts() == 0

    def test_hidden_peers_are_told_once_with_the_remedy(self, cluster, node, ordinary_user):
        """NVIDIA/nccl#1066 and open-mpi/ompi#11949. A file's mode stands in for the device cgroup."""
        node.install_nvml()
        step = "srun --gres=gpu:8 -n2 --gpu-bind=map_gpu:0,0 --gpupod-bind=none --gpupod-check=fail"
        assert said(cluster, step) == []
        peer = node.capture.folder / "dev/nvidia1"
        peer.chmod(0o600)
        try:
            (line,) = said(cluster, step)
        finally:
            peer.chmod(0o666)
        assert "Slurm hides each task's GPUs" in line
        assert "--gpu-bind=none" in line and "--gres-flags=allow-task-sharing" in line
