"""What gpupod costs a step, on a generated DGX H100 that a private mount namespace shows as this machine."""

import os
import statistics
import tempfile
from pathlib import Path

from harness import machines
from harness.bench import STEP, generated_h100, idle_plugin, instructions, program, report, run, side_by_side
from harness.cluster import Cluster, Nodes
from harness.paths import CAPTURES, PREFIX


def compare_step_work(step_work):
    library = PREFIX / "lib/slurm/gpupod_step.so"
    sides = {
        "hwloc": [step_work, "hwloc"],
        "gpupod": [step_work, "plugin", library],
        "prepare": [step_work, "prepare", library],
    }
    times = [[float(run(command)) for command in sides.values()] for _ in range(100)]
    hwloc, total, prepare = (statistics.median(each) * 1e3 for each in zip(*times))
    task = (total - prepare) / 8
    report("work per step", "ms", hwloc=hwloc, gpupod=total)
    report("its parts", "ms", before_the_fork=prepare, each_task=task)
    report("with the tasks side by side", "ms", hwloc=hwloc, gpupod=prepare + task)

    def count(side, function):
        return instructions(sides[side], f"--toggle-collect={function}", env=STEP)

    ours = count("prepare", "prepare") + count("gpupod", "start_task")
    report("work per step", "instructions", hwloc=count("hwloc", "hwloc_topology_load"), gpupod=ours)


def instructions_before_exec(command, env):
    """callgrind loses its count at an exec, so the program to run is one that does not exist."""
    return instructions([*command[:-1], "/nonexistent"], env=env, check=False)


def compare_exec():
    worker = STEP | {"LOCAL_RANK": "0", "LOCAL_WORLD_SIZE": "8"}
    sides = {
        "hwloc_bind": ["hwloc-bind", "--disallowed", "numa:0", "--", "/bin/true"],
        "gpupod": [PREFIX / "bin/gpupod", "exec", "/bin/true"],
    }
    times = side_by_side(200, *(lambda command=command: run(command, worker) for command in sides.values()))
    report("exec", "ms", **{name: time * 1e3 for name, time in zip(sides, times)})
    report("exec", "instructions", **{name: instructions_before_exec(command, worker) for name, command in sides.items()})


def compare_srun():
    node = Nodes(gpu_type="h100", cores_per_socket=56)
    with (
        Cluster(PREFIX, [node]) as gpupod,
        Cluster(PREFIX, [node], files=idle_plugin()) as idle,
        Cluster(PREFIX, [node], spank=False) as plain,
    ):
        # The network is checked only in a job of several nodes.
        jobs = {cluster: cluster.submit("-N2 --exclusive --gres=gpu:8") for cluster in (gpupod, idle, plain)}
        for cluster, job in jobs.items():
            cluster.allocation(job)

        def step(cluster, options=""):
            return lambda: cluster.run(f"srun --jobid={jobs[cluster]} -N1 -n8 {options} /bin/true", check=True)

        sides = {"gpupod": step(gpupod), "loaded_but_off": step(gpupod, "--gpupod=off"), "idle_spank_plugin": step(idle)}
        *times, without = side_by_side(300, *sides.values(), step(plain))
    for name, time in zip(sides, times):
        report("srun -n8", "ms", **{name: time * 1e3}, plain=without * 1e3)


def compare_srun_on_xml():
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        xml = machines.write_xml(machines.build("dgx-a100"), Path(folder) / "node.xml")
        with Cluster(PREFIX, spank_args=[f"topology={xml}"]) as gpupod, Cluster(PREFIX, spank=False) as plain:

            def step(cluster):
                job = cluster.submit("-N2 --exclusive --gres=gpu:8")
                cluster.allocation(job)
                return lambda: cluster.run(f"srun --jobid={job} -N2 --ntasks-per-node=8 /bin/true", check=True)

            times = side_by_side(200, step(gpupod), step(plain))
    report("srun -N2 -n16, from an XML file", "ms", gpupod=times[0] * 1e3, plain=times[1] * 1e3)


def time_plan(step_work):
    capture = CAPTURES / "hwloc/g4dn.metal.xml"
    if not capture.exists():
        print("plan: skipped, as g4dn.metal.xml is not in ../shared/topologies")
        return
    command = [step_work, "plan", capture]
    seconds = statistics.median(float(run(command)) for _ in range(20))
    count = instructions(command, "--toggle-collect=gp_plan", "--toggle-collect=gp_rails_*") // 2000
    print(f"plan for 8 tasks on g4dn.metal.xml: {seconds * 1e6:.2f} us, {count:,} instructions")


def main():
    with generated_h100():
        step_work = program("step_work")
        time_plan(step_work)
        compare_step_work(step_work)
        compare_exec()
        compare_srun()
        compare_srun_on_xml()


main()
