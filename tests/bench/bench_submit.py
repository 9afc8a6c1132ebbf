"""What job_submit_gpupod.so costs: beside the same rules in Lua, with more nodes, in the background, and per sbatch.

GPUPOD_BENCH_PARTS names some of decisions, snapshot, control and sbatch.
"""

import contextlib
import os
import re
import shutil
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from cluster.submit_support import POWER_SAVING
from harness.bench import idle_plugin, instructions, program, report, side_by_side
from harness.cluster import Cluster, Nodes, system_plugin_dir
from harness.daemon import wait_for
from harness.paths import PREFIX

POD = Nodes(count=18, slurmd=False)
# So that a job which is kept off the pod has somewhere to run.
SMALL = Nodes("small", 2, gpus=4, features="small", slurmd=False)
LARGE = 10_000
REFERENCE = "-p gpu -C gpupod -N2 --gres=gpu:a100:8 --ntasks-per-node=8"
JOBS = {
    "reference": REFERENCE,
    "routed": "-p gpu -G16",
    "refused": "-p gpu -C gpupod -N2 --gres=gpu:4",
    "kept off": "-p gpu -N2 --gres=gpu:a100:2",
    "one GPU": "-p gpu --gres=gpu:1",
    "no GPU": "-p gpu -n4",
}
GPUPOD = PREFIX / "lib/slurm/job_submit_gpupod.so"
LUA = system_plugin_dir() / "job_submit_lua.so"
LOGIN_ENV = {f"VARIABLE_{number}": "value" for number in range(40)}
BATCH = 20


def site(kind=Cluster, nodes=POD.count, settings=(), **how):
    """A cluster whose pod has that many nodes. Those past the first few are powered down, so that no one pings them."""
    shape = "State=CLOUD NodeAddr=127.0.0.1 Sockets=2 CoresPerSocket=64 ThreadsPerCore=2 RealMemory=1000000 Gres=gpu:a100:8"
    more = [f"NodeName=pod{number} {shape} Features=gpupod,rack{number // 18}" for number in range(POD.count + 1, nodes + 1)]
    return kind(PREFIX, [POD, SMALL], slurm_conf=[*settings, *POWER_SAVING, "PrivateData=cloud", *more], **{"spank": False} | how)


class Counting(Cluster):
    """slurmctld under callgrind, which writes a file for each batch of decisions."""

    def start_daemon(self, name, command, env=None):
        options = ["--toggle-collect=judge_batch", "--dump-after=judge_batch", f"--callgrind-out-file={self.dir}/count"]
        # Instrumented from the start, a slurmctld with many nodes takes minutes to come up.
        wrapper = ["valgrind", "--tool=callgrind", "--instr-atstart=no", *options] if name == "slurmctld" else []
        super().start_daemon(name, [*wrapper, *command], env)

    def instructions(self, plugin, options):
        subprocess.run(["callgrind_control", "--instr=on", str(self.daemons["slurmctld"].pid)], check=True, capture_output=True)
        decide(self, plugin, options, calls=10 * BATCH)
        dumps = sorted(self.dir.glob("count.*"), key=lambda path: int(path.suffix[1:]))[-9:]
        return statistics.mean(int(re.search(r"totals: (\d+)", dump.read_text())[1]) for dump in dumps) / BATCH


def timing_cluster(kind, folder, nodes=POD.count):
    settings = ["JobSubmitPlugins=decisions", "SlurmctldDebug=error"]
    lua = (Path(__file__).parent / "job_submit.lua").read_text()
    return site(kind, nodes, settings, plugin_dir=folder, files={"job_submit.lua": lua})


def decide(cluster, plugin, options, calls=4000):
    """The median nanoseconds per decision, and what became of the job."""
    result = cluster.run(f"sbatch --wrap=true --comment='{calls} {plugin}' {options}", env=LOGIN_ENV)
    time_taken, became = re.search(r"ns=(\S+) became=(.*)", result.stderr).groups()
    return float(time_taken), became


def await_snapshot(cluster):
    wait_for(lambda: decide(cluster, GPUPOD, REFERENCE, BATCH)[1].startswith("0,"), "gpupod's snapshot")


def compare_decisions(timed, counted):
    sums = [0.0] * 4
    for name, options in JOBS.items():
        rounds = [[decide(timed, plugin, options) for plugin in (LUA, GPUPOD)] for _ in range(7)]
        assert rounds[0][0][1] == rounds[0][1][1], f"{name}: the two disagree: {rounds[0]}"
        figures = [statistics.median(ns for ns, _ in side) for side in zip(*rounds)]
        figures += [counted.instructions(plugin, options) for plugin in (LUA, GPUPOD)]
        report(f"decision, {name}", "ns", lua=figures[0], gpupod=figures[1])
        sums = [total + figure / len(JOBS) for total, figure in zip(sums, figures)]
    report("decision, mean", "ns", lua=sums[0], gpupod=sums[1])
    report("decision, mean", "instructions", lua=sums[2], gpupod=sums[3])


def compare_pod_sizes(timed, counted):
    """Each is a pair: the large cluster and the small one."""
    names = f"nodes_{LARGE}", f"nodes_{POD.count}"
    for name, options in {"reference": REFERENCE, "kept off": JOBS["kept off"], "with a node list": "-w pod[3-4] -G16"}.items():
        rounds = [[decide(cluster, GPUPOD, options)[0] for cluster in timed] for _ in range(15)]
        report(f"decision, {name}", "ns", **dict(zip(names, map(statistics.median, zip(*rounds)))))
        report(f"decision, {name}", "instructions", **{size: each.instructions(GPUPOD, options) for size, each in zip(names, counted)})


def measure_decisions():
    with tempfile.TemporaryDirectory() as name, contextlib.ExitStack() as stack:
        shutil.copy(program("job_submit_decisions.so"), name)

        def start(kind, nodes):
            cluster = stack.enter_context(timing_cluster(kind, Path(name), nodes))
            await_snapshot(cluster)
            return cluster

        timed, counted = start(Cluster, POD.count), start(Counting, POD.count)
        compare_decisions(timed, counted)
        compare_pod_sizes((start(Cluster, LARGE), timed), (start(Counting, LARGE), counted))


def private_kilobytes(cluster):
    """What slurmctld has written to, and the plugin's and inih's own pages."""
    text = Path(f"/proc/{cluster.daemons['slurmctld'].pid}/smaps").read_text()
    mappings = re.findall(r"^\w+-\w+ (.*)\n(?:.*\n)*?Rss: +(\d+)(?:.*\n)*?Anonymous: +(\d+)", text, re.MULTILINE)
    return sum(int(rss if re.search("gpupod.so|libinih", name) else anonymous) for name, rss, anonymous in mappings)


def cpu_seconds(cluster):
    fields = Path(f"/proc/{cluster.daemons['slurmctld'].pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def measure_snapshot(seconds=60):
    """slurmctld both asks and answers, so all that it uses beyond its idle twin is counted.

    A second pair has glibc give back what has been freed, which leaves what is in use.
    """
    with contextlib.ExitStack() as stack:
        ours, plain, ours_trimmed, plain_trimmed = (
            stack.enter_context(site(nodes=LARGE, job_submit=job_submit, env=env))
            for env in ({}, {"MALLOC_TRIM_THRESHOLD_": "131072"})
            for job_submit in (True, False)
        )
        time.sleep(10)
        before = [cpu_seconds(ours), cpu_seconds(plain)]
        time.sleep(seconds)
        used = [cpu_seconds(cluster) - start for cluster, start in zip((ours, plain), before)]
        held = private_kilobytes(ours_trimmed) - private_kilobytes(plain_trimmed)
        resident = private_kilobytes(ours) - private_kilobytes(plain)
    print(f"snapshot of {LARGE:,} nodes: {(used[0] - used[1]) / seconds:.2%} of a core")
    print(f"between refreshes: {held:,} kB in use, {resident:,} kB with what glibc keeps for reuse")


def seconds_for(action):
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def until_it_answers(cluster):
    wait_for(lambda: cluster.run("sbatch --hold --wrap=true").returncode == 0, "slurmctld to take a job")


def fail_over(cluster):
    """A client that finds the backup still on standby would sleep for a minute."""
    cluster.run("scontrol takeover", admin=True, check=True)
    wait_for(lambda: "Running as primary" in cluster.log("backup"), "the backup to take over")
    until_it_answers(cluster)


def control_times(plugin):
    """Each ends when a job is answered. The plugin is named by a setting, so that no one waits for its snapshot."""
    with site(settings=["JobSubmitPlugins=gpupod"] * plugin, backup=True) as cluster:
        wait_for(lambda: "background" in cluster.log("backup"), "the backup")
        times = {"reconfigure": seconds_for(lambda: (cluster.run("scontrol reconfigure", admin=True), until_it_answers(cluster)))}
        times["fail over"] = seconds_for(lambda: fail_over(cluster))
    with site(settings=["JobSubmitPlugins=gpupod"] * plugin) as cluster:
        until_it_answers(cluster)
        times["stop"] = seconds_for(cluster.stop_controller)
        times["start"] = seconds_for(lambda: (cluster.start_controller(), until_it_answers(cluster)))
    return times


def measure_control():
    rounds = [[control_times(plugin) for plugin in (True, False)] for _ in range(3)]
    for what in rounds[0][0]:
        ours, plain = (statistics.median(times[what] for times in side) for side in zip(*rounds))
        report(f"slurmctld, {what}", "ms", gpupod=ours * 1e3, plain=plain * 1e3)


def compare_sbatch():
    command = ["sbatch", "--hold", "--wrap=true", *REFERENCE.split()]
    with (
        Cluster(PREFIX, [POD], job_submit=True) as both,
        Cluster(PREFIX, [POD], job_submit=True, spank=False) as job_submit,
        Cluster(PREFIX, [POD], files=idle_plugin()) as idle,
        Cluster(PREFIX, [POD], spank=False) as plain,
    ):
        clusters = both, job_submit, idle, plain
        times = side_by_side(1000, *(lambda each=each: each.run(command, admin=True, check=True) for each in clusters))
        counts = [instructions(command, env=each.env, cwd=each.home) for each in clusters]
    for index, name in enumerate(["both_plugins", "job_submit_alone", "idle_spank_plugin"]):
        report("sbatch", "ms", **{name: times[index] * 1e3}, plain=times[-1] * 1e3)
        report("sbatch", "instructions", **{name: counts[index]}, plain=counts[-1])
    report("sbatch", "ms", both_plugins=times[0] * 1e3, idle_spank_plugin=times[2] * 1e3)


PARTS = {"decisions": measure_decisions, "snapshot": measure_snapshot, "control": measure_control, "sbatch": compare_sbatch}
for part in os.environ.get("GPUPOD_BENCH_PARTS", " ".join(PARTS)).split():
    PARTS[part]()
