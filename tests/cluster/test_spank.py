"""The SPANK plugin in real slurmstepds. A replayed machine binds nothing, so masks are tested in tests/guest."""

import json
import os
import re
import shutil

import pytest
from harness import machines
from harness.cluster import Nodes

RAILS = ",".join(f"mlx5_{number}:1" for number in (0, 1, 2, 3, 6, 7, 8, 9))
GPUS = [f"0000:{bus}:00.0" for bus in "07 0f 47 4e 87 90 b7 bd".split()]
SRUN = "srun --label -N1 --gres=gpu:8"
ENV = "/usr/bin/env"


def environments(output):
    """Each task's variables, by rank, from the output of `srun --label env`."""
    tasks = {}
    for rank, name, value in re.findall(r"^ *(\d+): (\w+)=(.*)$", output, re.MULTILINE):
        tasks.setdefault(int(rank), {})[name] = value
    return [tasks[rank] for rank in sorted(tasks)]


def ours(variables):
    return {name for name in variables if re.search("^(APPTAINERENV_)?(GPUPOD_|NCCL|UCX|NVSHMEM|CUDA_DEVICE_O)", name)}


@pytest.fixture(scope="module")
def dgx(public_dir):
    return machines.write_xml(machines.build("hgx-a100"), public_dir / "hgx-a100.xml")


@pytest.fixture(scope="module")
def shared_cluster(start_module_cluster, dgx):
    return start_module_cluster(spank_args=[f"topology={dgx}"])


@pytest.fixture
def cluster(shared_cluster):
    yield shared_cluster
    (shared_cluster.dir / "gpupod.conf").unlink(missing_ok=True)
    (shared_cluster.home / "nccl.conf").unlink(missing_ok=True)
    assert not any(state.startswith("dr") for state in shared_cluster.node_states().values())


def tasks(cluster, options, **how):
    result = cluster.run(f"{SRUN} {options} {ENV}", check=True, **how)
    assert result.stderr == ""
    return environments(result.stdout)


def column(rows, name):
    return [row.get(name) for row in rows]


def test_the_plugin_gives_what_the_command_plans(cluster, gpupod, dgx):
    planned = json.loads(gpupod("plan", "--ntasks", 8, "--topology", dgx, "--json").stdout)["tasks"]
    started = tasks(cluster, "-N2 --ntasks-per-node=8")
    assert len(started) == 16
    for task in started:
        expected = planned[int(task["SLURM_LOCALID"])]["env"]
        assert {name: task.get(name) for name in expected} == expected
        assert "GPUPOD_BOUND" not in task


def test_one_exact_list_for_nccl_and_a_rail_each_for_ucx_and_nvshmem(cluster):
    """NVIDIA/nccl#1478 and #236, openucx/ucx#11680, deepseek-ai/DeepEP#466."""
    started = tasks(cluster, "-n8")
    assert column(started, "NCCL_IB_HCA") == ["=" + RAILS] * 8
    assert column(started, "NVSHMEM_HCA_LIST") == RAILS.split(",")
    assert column(started, "UCX_NET_DEVICES") == RAILS.split(",")
    assert column(started, "APPTAINERENV_UCX_NET_DEVICES") == RAILS.split(",")
    assert column(started, "CUDA_DEVICE_ORDER") == ["PCI_BUS_ID"] * 8


def test_slurms_visible_devices_are_left_alone(cluster):
    """Lightning-AI/pytorch-lightning#16828."""
    started = tasks(cluster, "-n8")
    assert column(started, "CUDA_VISIBLE_DEVICES") == ["0,1,2,3,4,5,6,7"] * 8
    assert column(started, "GPUPOD_GPUS") == GPUS


@pytest.mark.parametrize(
    ("options", "gpus"),
    [
        ("-n4 --gpu-bind=map_gpu:7,0,7,2", [7, 0, 7, 2]),
        ("-n8 --gpu-bind=none", range(8)),
        ("-n16", [*range(8), *range(8)]),
        ("-n16 --gpupod-map=Block", [rank // 2 for rank in range(16)]),
    ],
)
def test_tasks_follow_slurms_binding_or_the_map(cluster, options, gpus):
    started = tasks(cluster, options)
    assert column(started, "GPUPOD_GPUS") == [GPUS[index] for index in gpus]
    assert len(set(column(started, "GPUPOD_CPUS"))) == len(started)


@pytest.mark.parametrize(("choice", "devices"), [("own", "2,3"), ("first", "2,3,0,1,4,5,6,7")])
def test_visible_devices_are_narrowed_on_request(cluster, choice, devices):
    assert tasks(cluster, f"-n4 --gpupod-visible={choice}")[1]["CUDA_VISIBLE_DEVICES"] == devices


def test_no_openmp_variable_is_set_or_changed(cluster):
    """pytorch/pytorch#91989."""
    (task,) = tasks(cluster, "-n1", env={"OMP_PROC_BIND": "close"})
    assert {name: value for name, value in task.items() if name.startswith("OMP_")} == {"OMP_PROC_BIND": "close"}
    assert task["GPUPOD_GPUS"] == ",".join(GPUS)


def test_what_the_user_set_is_kept(cluster):
    (cluster.home / "nccl.conf").write_text("#NCCL_IB_HCA=x\nNCCL_IB_HCA=mlx5_2\n")
    (task,) = tasks(cluster, "-n1", env={"UCX_NET_DEVICES": "mlx5_3:1", "NCCL_CONF_FILE": "nccl.conf"})
    assert task["UCX_NET_DEVICES"] == "mlx5_3:1"
    assert task["NCCL_IB_HCA"] == task["APPTAINERENV_NCCL_IB_HCA"] == "mlx5_2"
    assert "APPTAINERENV_UCX_NET_DEVICES" not in task


def test_a_script_may_rewrite_its_nccl_conf(cluster):
    (cluster.home / "nccl.conf").write_text("NCCL_IB_HCA=mlx5_2\n")
    script = "echo ${NCCL_IB_HCA-none}; rm nccl.conf; echo NCCL_IB_HCA=mlx5_3 >nccl.conf; srun printenv NCCL_IB_HCA"
    assert cluster.batch("--gres=gpu:8", script, env={"NCCL_CONF_FILE": "nccl.conf"}).split() == ["none", "mlx5_3"]


def test_fewer_tasks_than_gpus_get_one_note_whose_option_works(cluster):
    (note,) = cluster.run(f"{SRUN} -N2 --ntasks-per-node=4 true", check=True).stderr.splitlines()
    assert column(tasks(cluster, f"-n4 {note.split()[-1]}"), "GPUPOD_GPUS") == GPUS[:4]
    assert column(tasks(cluster, "-n3", env={"GPUPOD_MAP": " First"}), "GPUPOD_GPUS") == GPUS[:3]
    assert tasks(cluster, "-n4 --gpupod-map=block")[1]["GPUPOD_GPUS"] == ",".join(GPUS[2:4])


@pytest.mark.parametrize(
    ("options", "groups"),
    [
        ("--gres=gpu:4 --ntasks-per-node=4", ["0", "1", "2", "3"]),
        ("--gres=gpu:4 --ntasks-per-node=2 --export=NONE", ["01", "23"]),
        ("-G6 --ntasks-per-node=3", ["0", "1", "2"]),
        ("--gpus-per-node=2 --ntasks-per-node=1", ["01234567"]),
        ("--gres=gpu:8 --ntasks-per-node=2 --gpupod-map=block", ["0123", "4567"]),
    ],
)
def test_a_raised_job_is_placed_for_the_gpus_that_it_asked_for(raising_cluster, options, groups):
    inherited = {"SLURM_GPUPOD_ASKED_GPUS": "1"}
    output = raising_cluster.batch(f"-C gpupod -N2 {options}", f"srun --label {ENV}", env=inherited)
    assert column(environments(output), "GPUPOD_GPUS") == [",".join(GPUS[int(i)] for i in group) for group in groups] * 2
    assert "--gpupod-map" not in output


@pytest.fixture(scope="module")
def raising_cluster(start_module_cluster, dgx):
    files = {"gpupod.conf": "[pod gpupod]\npartial_nodes = complete\n"}
    return start_module_cluster(spank_args=[f"topology={dgx}"], job_submit=True, files=files)


@pytest.mark.parametrize("start", ["sbatch", "salloc -Q", "srun"])
def test_a_step_that_names_no_gpu_is_placed_if_its_job_holds_them_all(cluster, start):
    def gpus(job, step=""):
        if start == "sbatch":
            output = cluster.batch(job, f"srun --label {step} {ENV}")
        else:
            output = cluster.run(f"{start} {job} {'srun' * (start != 'srun')} --label {step} {ENV}", check=True).stdout
        return column(environments(output), "GPUPOD_GPUS")

    assert gpus("-N2 --ntasks-per-node=8 --exclusive") == GPUS * 2
    assert gpus("-n1") == gpus("-n1 --exclusive", "--gres=none") == gpus("-n1 --exclusive", "--gres gpu:0") == [None]


def test_each_node_computes_its_own_list(cluster):
    """NVIDIA/nccl#1277. The list that the batch step got is not inherited, but the script's own values are."""
    conf = cluster.write("gpupod.conf", "[node]\nrails = mlx5_0\n[env]\nNCCL_IB_TC = 106\n", 0o666)
    output = cluster.batch(
        "-N1 --gres=gpu:8",
        f"""echo "batch $NCCL_IB_HCA ${{UCX_NET_DEVICES-none}} ${{GPUPOD_CPUS-none}}"
        printf '[node]\\nrails = mlx5_1\\n' >{conf}
        export NVSHMEM_HCA_LIST=mlx5_9:1
        srun --label {ENV}""",
    )
    (task,) = environments(output)
    assert "batch =mlx5_0:1 none none\n" in output
    assert (task["NCCL_IB_HCA"], task["NVSHMEM_HCA_LIST"]) == ("=mlx5_1:1", "mlx5_9:1")
    assert "NCCL_IB_TC" not in task


@pytest.mark.parametrize(
    ("options", "env"),
    [("--gpupod=off", {}), ("", {"GPUPOD": " OFF"}), ("--export=NONE", {"GPUPOD": "off"}), ("--gres=none", {})],
)
def test_off_leaves_no_trace_even_of_the_batch_step(cluster, options, env):
    """LLNL/mpibind#24."""
    exports = "".join(f"export {name}='{value}'\n" for name, value in env.items())
    (task,) = environments(cluster.batch("-N1 --gres=gpu:8", f"{exports}srun --label {options} {ENV}"))
    assert ours(task) == set()


def test_export_none_still_gets_the_variables_and_sbatchs_options(cluster):
    """OSC/ondemand#4612."""
    output = cluster.batch(
        "-N1 -n8 --gres=gpu:8 --export=NONE --gpupod-visible=own",
        f"srun --label -n8 {ENV}",
        env={"GPUPOD_BIND": "local"},
    )
    task = environments(output)[1]
    assert (task["UCX_NET_DEVICES"], task["CUDA_VISIBLE_DEVICES"]) == ("mlx5_1:1", "1")
    assert task["GPUPOD_CPUS"] == "56-63,184-191"


def test_salloc_passes_its_options_on_and_an_option_beats_a_variable(cluster):
    result = cluster.run(
        "salloc -N1 -n8 --gres=gpu:8 --gpupod-verbose --gpupod-bind=local srun -n8 true",
        env={"GPUPOD_BIND": "none"},
        check=True,
    )
    lines = [line for line in result.stderr.splitlines() if "gpupod:" in line]
    assert len(lines) == 8
    assert any(
        line.endswith("gpupod: pod1: task 2: GPU 0000:47:00.0, CPUs 16-23,144-151, memory 1, NIC mlx5_2:1")
        for line in lines
    )


def test_exec_obeys_the_jobs_options(cluster, prefix):
    def second_of_16(options, env=None, before="", start="sbatch"):
        worker = f"env LOCAL_RANK=1 LOCAL_WORLD_SIZE=16 {before} {prefix}/bin/gpupod exec printenv GPUPOD_GPUS"
        if start == "sbatch":
            return cluster.batch(f"-N1 --gres=gpu:8 {options}", f"{worker} || true", env=env).strip()
        return cluster.run(f"{start} -N1 -n1 --gres=gpu:8 {options} {worker}", env=env).stdout.strip()

    cyclic, block = "0000:0f:00.0", "0000:07:00.0"
    assert second_of_16("") == cyclic
    assert second_of_16("--gpupod-map=block") == second_of_16("--gpupod-map=block", start="srun") == block
    assert second_of_16("--gpupod-map=block --export=NONE") == block
    assert second_of_16("--gpupod-map=block", env={"GPUPOD_MAP": "cyclic"}) == block
    assert second_of_16("--gpupod-map=block", before="GPUPOD_MAP=cyclic") == cyclic
    assert second_of_16("--gpupod=off") == second_of_16("--gpupod=off", start="srun") == ""


def test_a_typo_in_the_controllers_sections_leaves_tasks_placed(cluster):
    cluster.write("gpupod.conf", "[pod gpupod]\npartitons = gpu\n[submit]\nmode audit\n[env]\nNCCL_DEBUG = WARN\n")
    result = cluster.run("srun --gres=gpu:1 printenv NCCL_DEBUG GPUPOD_GPUS", check=True)
    assert (result.stdout.split(), result.stderr) == (["WARN", "0000:07:00.0"], "")


def test_a_site_can_make_it_opt_in(cluster):
    cluster.write("gpupod.conf", "[node]\ndefault = off\nrails_isolated = yes\n")
    assert ours(tasks(cluster, "-n1")[0]) == set()
    (task,) = tasks(cluster, "-n1 --gpupod=on")
    assert "NCCL_IB_HCA" in task and "UCX_NET_DEVICES" not in task


@pytest.mark.parametrize("command", ["srun true", "sbatch --wrap=true", "salloc true"])
def test_a_bad_option_or_variable_is_refused_at_once(cluster, command):
    name, rest = command.split()
    option = cluster.run(f"{name} --gpupod-bind=near {rest}")
    variable = cluster.run(command, env={"GPUPOD_MAP": "round"})
    assert option.returncode and "--gpupod-bind: 'near' is not socket, local or none" in option.stderr
    assert variable.returncode and "GPUPOD_MAP: 'round' is not cyclic, block or first" in variable.stderr


def assert_runs_unplaced(result, cause):
    (line,) = result.stderr.splitlines()
    assert "gpupod:" in line and cause in line
    assert [ours(task) - {"GPUPOD_BIND"} for task in environments(result.stdout)] == [set()] * 4


def test_a_bad_variable_that_reaches_the_node_costs_one_line(cluster):
    result = cluster.run(f"{SRUN} -n4 --export=ALL,GPUPOD_BIND=%n%s {ENV}", check=True)
    assert_runs_unplaced(result, "GPUPOD_BIND: '%n%s' is not")


def test_a_bad_configuration_costs_one_line_and_drains_nothing(cluster):
    cluster.write("gpupod.conf", "[node]\nrail = mlx5_0\n")
    cause = "gpupod.conf:2: unknown key 'rail'; did you mean 'rails'?"
    assert_runs_unplaced(cluster.run(f"{SRUN} -n4 {ENV}", check=True), cause)
    assert cluster.batch("--gres=gpu:1", "echo ran").endswith(cause + "\nran\n")
    assert cluster.run("srun true", check=True).stderr == ""


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["topology={dir}/slurm.conf"], "slurm.conf: not a whole hwloc XML file"),
        (["conf={dir}/absent.conf"], "absent.conf: No such file"),
        (["verbose"], "plugstack.conf: 'verbose' is not key=value"),
        (["check=loud"], "plugstack.conf: check: 'loud' is not warn, off or fail"),
    ],
)
def test_bad_plugstack_arguments_cost_one_line(start_cluster, arguments, cause):
    cluster = start_cluster([Nodes(count=1)], spank_args=arguments)
    assert_runs_unplaced(cluster.run(f"{SRUN} -n4 {ENV}", check=True), cause)


def test_half_an_installation_costs_one_line(start_cluster, prefix, public_dir):
    shutil.copy(prefix / "lib/slurm/spank_gpupod.so", public_dir)
    cluster = start_cluster([Nodes(count=1)], plugin_dir=public_dir)
    assert_runs_unplaced(cluster.run(f"{SRUN} -n4 {ENV}", check=True), "gpupod_step.so")


def test_the_command_in_a_step_sees_the_plugstack_arguments(cluster):
    output = cluster.run(f"{SRUN} -n1 gpupod topo --json", check=True).stdout
    assert re.findall(r'"pci": "(\S+)"', output)[:8] == GPUS


def test_the_users_nccl_conf_cannot_hold_a_task_up(cluster):
    os.mkfifo(cluster.home / "nccl.conf")
    assert tasks(cluster, "-n1", env={"NCCL_CONF_FILE": "nccl.conf"})[0]["NCCL_IB_HCA"] == "=" + RAILS
