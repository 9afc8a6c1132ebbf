"""What an ordinary user's job can and cannot make the plugins do. test_faults.py has NVML's time limit."""

import re

from harness.guest import USER
from harness.guest_cluster import restart_slurmd
from harness.probe import ALL_RAILS, assert_one_task_beside_each_gpu, srun

STARTS = "/tmp/nvml-starts"


def test_a_jobs_paths_libraries_and_hwloc_settings_do_not_reach_root(guest, compile_program):
    library = compile_program("../harness/nvml", "-shared", "-fPIC", f'-DLOG="{STARTS}"')
    guest.put({"/opt/users/libnvidia-ml.so.1": library})
    guest.run(f"rm -rf /run/gpupod {STARTS}")
    settings = {
        "LD_LIBRARY_PATH": "/opt/users",
        "HWLOC_SYNTHETIC": "pu:1",
        "HWLOC_FSROOT": "/opt/users",
        "HWLOC_COMPONENTS": "-linux",
        "SYSFS_PATH": "/opt/users",
        "SLURM_CONF": "/opt/users/slurm.conf",
        "GPUPOD_PLUGSTACK": "topology=/opt/users",
    }
    exports = ",".join(f"{name}={value}" for name, value in settings.items())
    found, said = srun(guest, f"-n8 -c2 --gres=gpu:8 --export=ALL,{exports}")
    assert_one_task_beside_each_gpu(found)
    assert said == [] and found[0].env["HWLOC_SYNTHETIC"] == "pu:1"
    guest.run(f"[ ! -e {STARTS} ] && [ -f /run/gpupod/machine ]")


def test_a_users_file_is_read_only_as_that_user(guest):
    guest.put({"/tmp/nccl.conf": "NCCL_IB_HCA==mlx5_2:1\n"})
    (heeded,), _ = srun(guest, "--gres=gpu:8", "NCCL_CONF_FILE=/tmp/nccl.conf")
    guest.run("chmod 640 /tmp/nccl.conf")
    (unread,), _ = srun(guest, "--gres=gpu:8", "NCCL_CONF_FILE=/tmp/nccl.conf")
    assert heeded.env["NCCL_IB_HCA"] == "=mlx5_2:1"
    assert unread.env["NCCL_IB_HCA"] == ALL_RAILS


def test_the_plugins_export_only_entry_points_and_cannot_exit_or_start_a_shell(guest, prefix):
    listing = guest.run(f"cd {prefix}/lib; nm --dynamic --print-file-name slurm/*.so libgpupod.so.0", user=USER).stdout
    exported = set(re.findall(r"^slurm/\S+:[0-9a-f]+ [A-Z] (\w+)", listing, re.MULTILINE))
    imported = set(re.findall(r"^(\S+): +U (\w+)", listing, re.MULTILINE))
    assert {"job_submit", "slurm_spank_task_init"} <= exported and ("libgpupod.so.0", "sched_setaffinity") in imported

    entry_point = r"plugin_\w+|spank_plugin_version|slurm_spank_\w+|job_submit|job_modify|init|fini|gpupod_step_hooks"
    assert {name for name in exported if not re.fullmatch(entry_point, name)} == set()
    # _exit is left out, as that is how a child with a time limit ends.
    forbidden = r"exit|abort|__assert_fail|errx?|system|popen|wordexp|f?exec[lv]\w*|posix_spawnp?"
    to_run_the_monitor = ("slurm/gpupod_step.so", "execve")
    assert {(file, name) for file, name in imported if re.fullmatch(forbidden, name)} == {to_run_the_monitor}
    programs = guest.run(f"grep -aoP '[\\w/.-]*/s?bin/[\\w.-]+(?=\\x00)' {prefix}/lib/slurm/gpupod_step.so", user=USER).stdout
    assert set(programs.split()) == {f"{prefix}/sbin/gpupod-monitor"}


def test_the_cache_is_roots_alone_and_nvmls_answers_last_a_minute(guest, nvml):
    def starts_after_a_step():
        srun(guest, "--gres=gpu:2")
        return int(guest.run(f"wc -l <{STARTS}").stdout)

    guest.run(f"rm -f {STARTS}")
    # It is too slow to be asked again as these short steps end.
    with nvml("NONE", f'-DLOG="{STARTS}"', "-DSTART_MS=1500"):
        assert [starts_after_a_step(), starts_after_a_step()] == [1, 1]
        assert guest.run("find /run/gpupod -writable -o ! -user root -o -name nvml -readable", user=USER).stdout == ""
        with guest.changed(restart_slurmd("unshare --time --boottime 61 --fork"), restart_slurmd("")):
            assert starts_after_a_step() == 2
