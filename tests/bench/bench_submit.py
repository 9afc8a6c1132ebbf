"""What job_submit_gpupod.so costs: beside the same rules in Lua, with more nodes, per sbatch, and in memory."""

import re
import shutil
import statistics
import tempfile
import time
from pathlib import Path

from harness.bench import idle_plugin, instructions, program, report, side_by_side
from harness.cluster import Cluster, Nodes, system_plugin_dir
from harness.paths import PREFIX

POD = Nodes(count=18, slurmd=False)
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


def pod_of(nodes):
    return POD.pod_section(nodes=f"pod[1-{nodes}]")


class Counting(Cluster):
    """slurmctld under callgrind, which writes a file for each batch of decisions."""

    def start_daemon(self, name, command, env=None):
        options = ["--toggle-collect=judge_batch", "--dump-after=judge_batch", f"--callgrind-out-file={self.dir}/count"]
        wrapper = ["valgrind", "--tool=callgrind", *options] if name == "slurmctld" else []
        super().start_daemon(name, [*wrapper, *command], env)

    def instructions(self, plugin, options):
        decide(self, plugin, options, calls=10 * BATCH)
        dumps = sorted(self.dir.glob("count.*"), key=lambda path: int(path.suffix[1:]))[-9:]
        return statistics.mean(int(re.search(r"totals: (\d+)", dump.read_text())[1]) for dump in dumps) / BATCH


def timing_cluster(kind, folder):
    return kind(
        PREFIX,
        [POD],
        plugin_dir=folder,
        spank=False,
        slurm_conf=["JobSubmitPlugins=decisions", "SlurmctldDebug=error"],
        files={"gpupod.conf": pod_of(18), "job_submit.lua": (Path(__file__).parent / "job_submit.lua").read_text()},
    )


def decide(cluster, plugin, options, calls=4000):
    """The median nanoseconds per decision, and what became of the job."""
    result = cluster.run(f"sbatch --wrap=true --comment='{calls} {plugin}' {options}", env=LOGIN_ENV)
    time_taken, became = re.search(r"ns=(\S+) became=(.*)", result.stderr).groups()
    return float(time_taken), became


def use_pod_of(cluster, nodes):
    cluster.write("gpupod.conf", pod_of(nodes))
    time.sleep(0.1)  # the plugin reads a file that is only milliseconds old again and again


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
    for name, options in {"kept off": JOBS["kept off"], "with a node list": "-w pod[3-4] -G16"}.items():
        times, counts = {10_000: [], 18: []}, {}
        for nodes in [*times] * 7:
            use_pod_of(timed, nodes)
            times[nodes].append(decide(timed, GPUPOD, options)[0])
        for nodes in times:
            use_pod_of(counted, nodes)
            counts[f"nodes_{nodes}"] = counted.instructions(GPUPOD, options)
        report(f"decision, {name}", "ns", **{f"nodes_{nodes}": statistics.median(ns) for nodes, ns in times.items()})
        report(f"decision, {name}", "instructions", **counts)


def private_kilobytes(cluster):
    """What slurmctld has written to, and the plugin's and inih's own pages."""
    text = Path(f"/proc/{cluster.daemons['slurmctld'].pid}/smaps").read_text()
    mappings = re.findall(r"^\w+-\w+ (.*)\n(?:.*\n)*?Rss: +(\d+)(?:.*\n)*?Anonymous: +(\d+)", text, re.MULTILINE)
    return sum(int(rss if re.search("gpupod.so|libinih", name) else anonymous) for name, rss, anonymous in mappings)


def compare_memory():
    sizes = {}
    for nodes in None, 18, 10_000:
        samples = []
        for _ in range(5):
            with Cluster(PREFIX, [POD], spank=False, gpupod_conf=nodes and pod_of(nodes)) as cluster:
                for options in JOBS.values():
                    cluster.run(f"sbatch --hold --wrap=true {options}")
                samples.append(private_kilobytes(cluster))
        sizes[nodes] = statistics.median(samples)
    for nodes in 18, 10_000:
        print(f"memory added to slurmctld's {sizes[None]:,} kB, for {nodes:,} nodes: {sizes[nodes] - sizes[None]:,} kB")


def compare_sbatch():
    command = ["sbatch", "--hold", "--wrap=true", *REFERENCE.split()]
    with (
        Cluster(PREFIX, [POD], gpupod_conf=pod_of(18)) as both,
        Cluster(PREFIX, [POD], gpupod_conf=pod_of(18), spank=False) as job_submit,
        Cluster(PREFIX, [POD], files=idle_plugin()) as idle,
        Cluster(PREFIX, [POD], spank=False) as plain,
    ):
        clusters = both, job_submit, idle, plain
        times = side_by_side(1000, *(lambda each=each: each.run(command, admin=True, check=True) for each in clusters))
        counts = [instructions(command, env=each.env, cwd=each.home) for each in clusters]
    for index, name in enumerate(["both_plugins", "job_submit_alone", "idle_spank_plugin"]):
        report("sbatch", "ms", **{name: times[index] * 1e3}, plain=times[-1] * 1e3)
        report("sbatch", "instructions", **{name: counts[index]}, plain=counts[-1])


def main():
    with tempfile.TemporaryDirectory() as folder:
        shutil.copy(program("job_submit_decisions.so"), folder)
        with timing_cluster(Cluster, Path(folder)) as timed, timing_cluster(Counting, Path(folder)) as counted:
            compare_decisions(timed, counted)
            compare_pod_sizes(timed, counted)
    compare_memory()
    compare_sbatch()


main()
