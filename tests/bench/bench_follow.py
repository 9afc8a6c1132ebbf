"""What following workers costs a job, and how soon a worker has its mask."""

import shutil
import statistics

from harness.bench import generated_h100, program, report, side_by_side
from harness.cluster import Cluster, Nodes
from harness.paths import PREFIX

ROUNDS = 15


def main():
    with generated_h100(), Cluster(PREFIX, [Nodes(gpu_type="h100", cores_per_socket=56)]) as cluster:
        starts = shutil.copy(program("starts"), cluster.home)
        job = cluster.submit("-N1 --exclusive --gres=gpu:8")
        cluster.allocation(job)

        def seconds(command, options=""):
            output = cluster.run(f"srun --jobid={job} -n1 {options} {command}", check=True).stdout
            return [float(line) for line in output.split()]

        # Without binding there is no follower, and all else is the same.
        sides = {"followed": "", "unfollowed": "--gpupod-bind=none"}
        times = side_by_side(200, *(lambda how=how: seconds("/bin/true", how) for how in sides.values()))
        report("srun -n1", "ms", **{name: time * 1e3 for name, time in zip(sides, times)})

        runs = {name: [] for name in sides}
        for turn in range(ROUNDS):
            for name in sorted(sides, reverse=turn % 2):
                runs[name] += seconds(f"{starts} many 10000", sides[name])
        report("10,000 short processes", "s", **{name: statistics.median(each) for name, each in runs.items()})

        for mode, what in (("rest", "on an idle node"), ("rush", "straight after another")):
            waits = seconds(f"{starts} {mode} 100")
            print(f"a worker's mask, {what}: median {statistics.median(waits) * 1e3:.1f} ms, worst {max(waits) * 1e3:.1f} ms")


main()
