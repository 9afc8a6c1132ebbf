"""Trays of an NVLink rack: their domain, and the imex check.

The commands' tests are here too, since every test sees the one stand-in for the daemon.
"""

import contextlib
import json
import os
import shutil
import stat
import subprocess
from pathlib import Path

import pytest

from harness import machines
from harness.cluster import IMEX_MAJOR, Nodes, slurm_release
from harness.faults import Capture
from harness.launch import Launcher
from harness.live import LiveNode

CHANNELS = "dev/nvidia-caps-imex-channels"
RACK = "e0e1e2e3-e4e5-e6e7-e8e9-eaebecedee"  # the stand-in's UUID, but for its last byte
IN_STEP = "SLURM_STEP_NUM_NODES=2"
AS_USER = ("setpriv", "--reuid=nobody", "--clear-groups")
ON_TRAYS = [Nodes("pod", 2, gpus=4, gpu_type="gb200", cores_per_socket=72, threads_per_core=1)]
TWO_NODES = "srun --propagate=NONE -N2 --gres=gpu:4 --ntasks-per-node=4 --gpupod-bind=none"
ONE_NODE = TWO_NODES.replace("-N2", "-w pod1")


@pytest.fixture(scope="module")
def module_trays(private_mounts, public_dir):
    return {name: LiveNode(Capture(machines.build("nvl72-gb200"), public_dir / name)) for name in ("pod1", "pod2")}


@pytest.fixture(scope="module")
def all_processes():
    second = Path("/proc/2/comm")
    if not second.exists() or second.read_text() != "kthreadd\n":
        pytest.skip("a daemon's absence shows only where /proc has all of the machine's processes")


def put_in_different_racks(trays, **answers):
    for number, tray in enumerate(trays.values(), 1):
        tray.install_nvml(CLUSTER=number, CLIQUE=32766, **answers)


@pytest.fixture
def trays(module_trays):
    """Two healthy trays of different racks, which have the same clique."""
    put_in_different_racks(module_trays)
    for tray in module_trays.values():
        make_channel(tray)
    return module_trays


@pytest.fixture
def tray(trays):
    return trays["pod1"]


@pytest.fixture
def stop_daemon(public_dir):
    """The daemon runs until this is called."""
    with contextlib.ExitStack() as running:
        running.enter_context(process_named("nvidia-imex", public_dir))
        yield running.close


@pytest.fixture
def imex(prefix, tray, stop_daemon):
    def ask(*wrapper):
        rows = json.loads(tray.run(*wrapper, prefix / "bin/gpupod", "check", "--json").stdout)["checks"]
        return [row for row in rows if row["id"] == "imex" and row["status"] != "ok"]

    return ask


def process_named(name, folder):
    return subprocess.Popen([shutil.copy(shutil.which("cat"), folder / name)], stdin=subprocess.PIPE)


def make_channel(tray, modes=(0o666,)):
    folder = tray.capture.folder / CHANNELS
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    for minor, mode in enumerate(modes):
        os.mknod(folder / f"channel{minor}", stat.S_IFCHR, os.makedev(IMEX_MAJOR, minor))
        (folder / f"channel{minor}").chmod(mode)


def verdicts(rows):
    return [(row["subject"], row["status"]) for row in rows]


def said(cluster, srun, env=None):
    result = cluster.run(f"{srun} echo started", env=env, check=True)
    assert "started" in result.stdout
    return sorted(line for line in result.stderr.splitlines() if "gpupod:" in line and "memlock" not in line)


class TestCommands:
    def test_topo_plan_and_exec_give_the_pair_of_uuid_and_clique(self, prefix, tray):
        gpupod, domain = prefix / "bin/gpupod", f"{RACK}01.32766"
        assert f"\nNVLink domain: {domain}\n" in tray.run(gpupod, "topo").stdout
        assert json.loads(tray.run(gpupod, "topo", "--json").stdout)["nvlink_domain"] == domain
        assert domain in tray.run(gpupod, "plan", "--json", "--ntasks", 4).stdout
        assert tray.run("LOCAL_RANK=1", "LOCAL_WORLD_SIZE=4", gpupod, "exec", "printenv", "GPUPOD_NVLINK_DOMAIN").stdout == f"{domain}\n"

    @pytest.mark.parametrize("driver", [535, 550])
    def test_older_drivers_give_it_too(self, prefix, tray, driver):
        tray.install_nvml(DRIVER=driver, CLUSTER=1, CLIQUE="4294967295U")
        assert f"{RACK}01.4294967295\n" in tray.run(prefix / "bin/gpupod", "topo").stdout

    @pytest.mark.parametrize("fault, answers", [("NONE", {"CLIQUE": 5}), ("FABRIC_FAILED", {"CLUSTER": 1}), ("NO_DRIVER", {"CLUSTER": 1})])
    def test_a_zero_uuid_or_a_fabric_that_is_not_ready_is_no_domain(self, prefix, tray, imex, fault, answers):
        tray.install_nvml(fault, gpu=None, **answers)
        make_channel(tray, ())
        assert json.loads(tray.run(prefix / "bin/gpupod", "topo", "--json").stdout)["nvlink_domain"] is None
        assert verdicts(imex(IN_STEP)) == [("node", "skipped")]

    def test_a_capture_keeps_which_gpus_share_a_domain_but_not_its_name(self, prefix, gpupod, tray, stop_daemon, tmp_path):
        tray.install_nvml("OTHER_CLIQUE", gpu=3, CLUSTER=1, CLIQUE=32766)
        assert f"NVLink domain of GPU 3: {RACK}01.32767\n" in tray.run(prefix / "bin/gpupod", "topo").stdout
        assert tray.run(prefix / "bin/gpupod", "capture", tmp_path / "saved").returncode == 0

        recording = (tmp_path / "saved/capture.json").read_text()
        assert not any(word in recording.lower() for word in ("e0e1", "e8e9", "32766", "32767"))
        topo = json.loads(gpupod("topo", "--json", "--topology", tmp_path / "saved").stdout)
        first, second, third, fourth = (gpu["nvlink_domain"] for gpu in topo["gpus"])
        assert first == second == third != fourth and fourth and topo["nvlink_domain"] is None
        rows = json.loads(gpupod("check", "--json", "--root", tmp_path / "saved").stdout)["checks"]
        assert verdicts(row for row in rows if row["id"] == "imex") == [(f"/{CHANNELS}", "ok"), ("nvidia-imex", "ok")]

    @pytest.mark.parametrize(
        "modes, in_step, idle",
        [
            ((0o666,), None, None),
            ((0o600, 0o666, 0o600), None, None),
            ((), "fail", "skipped"),
            ((0o644,), "fail", "skipped"),
            (None, "fail", "warn"),
        ],
    )
    def test_only_a_step_fails_for_want_of_a_channel(self, tray, imex, modes, in_step, idle):
        make_channel(tray, modes or ())
        if modes is None:
            (tray.capture.folder / CHANNELS).rmdir()
        assert [row["status"] for row in imex(IN_STEP, *AS_USER)] == ([in_step] if in_step else [])
        assert [row["status"] for row in imex(*AS_USER)] == ([idle] if idle else [])

    @pytest.mark.parametrize("major, faults", [(IMEX_MAJOR, 0), (IMEX_MAJOR + 100, 1)])
    def test_a_channel_from_before_the_driver_was_reloaded(self, imex, tmp_path, major, faults):
        (tmp_path / "devices").write_text(f"Character devices:\n  1 mem\n{major:3} nvidia-caps-imex-channels\n\nBlock devices:\n")
        rows = imex(IN_STEP, "sh", "-c", 'mount --bind "$0" /proc/devices; exec "$@"', tmp_path / "devices")
        assert [row["status"] for row in rows if "major number" in row["detail"]] == ["fail"] * faults and len(rows) == faults

    def test_a_stopped_daemon_fails_a_step_but_a_hidden_one_does_not(self, all_processes, imex, stop_daemon, public_dir):
        assert verdicts(imex(IN_STEP, "unshare", "--pid", "--fork", "--mount-proc")) == [("nvidia-imex", "unknown")]
        stop_daemon()
        with process_named("nvidia-imex-ctl", public_dir):
            assert verdicts(imex(IN_STEP)) == [("nvidia-imex", "fail")]
        assert verdicts(imex()) == [("nvidia-imex", "unknown")]


class TestVariables:
    """On a capture of a tray with neither channel nor daemon."""

    @pytest.fixture(scope="class")
    def capture(self, public_dir):
        capture = Capture(machines.build("nvl72-gb200"), public_dir / "bare")
        capture.join_domain(1)
        capture.record(imex={"daemon": "absent", "channel": "none"})
        return capture

    @pytest.mark.parametrize(
        "env, nodes, warned, failures",
        [
            ("", 2, "", 2),
            ("NCCL_MNNVL_ENABLE=2 NCCL_CUMEM_ENABLE=-2 NCCL_P2P_LEVEL=NVL NCCL_MNNVL_UUID=7", 2, "", 2),
            ("NCCL_MNNVL_ENABLE=0", 2, "NCCL_MNNVL_ENABLE", 0),
            ("NCCL_CUMEM_ENABLE=0 NCCL_MNNVL_ENABLE=1", 2, "NCCL_CUMEM_ENABLE", 0),
            ("NCCL_CUMEM_ENABLE=-1", 2, "NCCL_CUMEM_ENABLE", 0),
            ("NCCL_MNNVL_UUID=0", 2, "NCCL_MNNVL_UUID", 0),
            ("NCCL_P2P_DISABLE=1", 2, "NCCL_P2P_DISABLE", 0),
            ("NCCL_P2P_LEVEL=LOC NCCL_MNNVL_ENABLE=1", 2, "NCCL_P2P_LEVEL", 2),
            ("", 1, "", 0),
            ("NCCL_CUMEM_ENABLE=0", 1, "", 0),
            ("NCCL_MNNVL_ENABLE=1", 1, "", 1),
        ],
    )
    def test_what_takes_nccl_off_nvlink_also_spares_it_imex(self, prefix, public_dir, capture, env, nodes, warned, failures):
        (public_dir / "empty.conf").touch()
        launch = Launcher(prefix, public_dir / "empty.conf")
        rows = launch(capture.folder, dict(word.split("=") for word in env.split()), nodes=nodes)
        assert {row["id"] for row in rows} <= {"imex"}
        assert [row["subject"] for row in rows if row["status"] == "warn"] == warned.split()
        assert sum(row["status"] == "fail" for row in rows) == failures

    @pytest.mark.parametrize("variable, told", [("NCCL_MNNVL_ENABLE", 0), ("NCCL_CUMEM_ENABLE", 1)])
    def test_a_site_may_choose_the_network(self, prefix, tmp_path, capture, variable, told):
        (tmp_path / "site.conf").write_text(f"[env]\n{variable} = 0\n")
        rows = Launcher(prefix, tmp_path / "site.conf")(capture.folder)
        assert ["'0' in gpupod.conf" in row["detail"] for row in rows] == [True] * told


class TestSlurm:
    @pytest.fixture(scope="class")
    def site(self, start_module_cluster, module_trays):
        wrappers = {name: tray.wrapper for name, tray in module_trays.items()}
        return start_module_cluster(ON_TRAYS, wrappers=wrappers, slurm_conf=["TaskPlugin=task/none"])

    @pytest.mark.parametrize("options", ["", "--gpupod-check=off"])
    def test_each_task_gets_its_own_nodes_domain_from_one_reading(self, site, trays, stop_daemon, options):
        # NVML is as slow as a real one, so that these short steps do not ask it again as they end.
        put_in_different_racks(trays, START_MS=1000)
        show = "sh -c 'echo $SLURMD_NODENAME $GPUPOD_NVLINK_DOMAIN'"
        output = site.batch(f"-N2 --ntasks-per-node=4 --gres=gpu:4 {options}", f"{show}\n{TWO_NODES} {options} {show}")
        lines = sorted(line for line in output.splitlines() if line.startswith("pod"))
        assert lines == [f"pod1 {RACK}01.32766"] * 5 + [f"pod2 {RACK}02.32766"] * 4
        assert [tray.nvml_starts() for tray in trays.values()] == [1, 1]

    def test_a_node_without_one_does_not_inherit_the_batch_hosts(self, site, trays, stop_daemon):
        trays["pod2"].install_nvml()
        output = site.batch("-N2 --ntasks-per-node=4 --gres=gpu:4", f"{TWO_NODES} sh -c 'echo $SLURMD_NODENAME ${{GPUPOD_NVLINK_DOMAIN-unset}}'")
        assert output.count("pod2 unset") == output.count(f"pod1 {RACK}01") == 4

    def test_a_job_is_told_of_a_variable_or_a_lost_channel_before_it_starts(self, site, trays, stop_daemon):
        assert said(site, TWO_NODES) == []
        first, second = said(site, TWO_NODES, {"NCCL_CUMEM_ENABLE": "0"})
        assert "pod1: imex: NCCL_CUMEM_ENABLE: it is '0'" in first and "pod2" in second

        make_channel(trays["pod2"], ())
        (line,) = said(site, TWO_NODES)
        assert f"pod2: imex: /{CHANNELS}: the step has no IMEX channel" in line
        stopped = site.run(f"{TWO_NODES} --gpupod-check=fail sh -c 'echo $SLURMD_NODENAME'")
        assert stopped.returncode != 0 and "pod2" not in stopped.stdout

    def test_only_a_job_of_several_nodes_misses_the_daemon(self, all_processes, site, trays, stop_daemon):
        stop_daemon()
        assert ["the daemon is not running" in line for line in said(site, TWO_NODES)] == [True, True]
        assert said(site, ONE_NODE) == []


@pytest.mark.skipif(slurm_release() < (24, 5), reason="switch/nvidia_imex came with Slurm 24.05")
def test_slurms_own_channel_is_seen_though_it_exists_only_in_the_step(start_cluster, prefix, trays, stop_daemon):
    wrappers = {name: tray.wrapper for name, tray in trays.items()}
    cluster = start_cluster(ON_TRAYS, wrappers=wrappers, slurm_conf=["TaskPlugin=task/none"], imex=True)
    assert not any((trays["pod1"].capture.folder / CHANNELS).iterdir())
    assert said(cluster, TWO_NODES) == []
    assert "imex" not in cluster.batch("-N2 --ntasks-per-node=4 --gres=gpu:4", f"{TWO_NODES} true")
    check = f"env LD_LIBRARY_PATH={trays['pod1'].libraries} {prefix}/bin/gpupod check"
    assert "a channel can be opened" in cluster.run(f"{TWO_NODES} {check}").stdout
