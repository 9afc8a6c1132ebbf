"""Seeded submissions over all the options that shape a job, for a site with three pods."""

import dataclasses
import shlex
from dataclasses import dataclass, field
from random import Random

from harness.cluster import Nodes


def powered_down(*arguments, **fields):
    return Nodes(*arguments, **fields, cores_per_socket=16, memory=256_000, slurmd=False, settings="State=CLOUD")


PODS = {
    "gpupod": powered_down("pod", 24, features="gpupod,ib", other_gres=["nic:8"]),
    "hopper": powered_down("hop", 12, gpus=4, gpu_type="h100", features="hopper,ib"),
    "solo": powered_down("solo", 10, features="solo"),
}
OTHERS = [
    powered_down("small", 16, gpus=4, features="small,ib"),
    powered_down("big", 4, gpus=16, features="big,ib"),
    powered_down("volta", 8, gpu_type="v100", features="volta"),
]
PLAIN = powered_down("plain", 2, gpus=0, features="")
PARTITIONS = {
    "gpu": "Nodes=pod[1-24],hop[1-12],small[1-16],big[1-4],volta[1-8] Default=YES",
    "podonly": "Nodes=pod[1-24]",
    "solo": "Nodes=solo[1-10]",
    "other": "Nodes=small[1-16],volta[1-8]",
    "plain": "Nodes=plain[1-2]",
}
POD_PARTITIONS = {"gpupod": "gpu,podonly", "hopper": "gpu", "solo": "solo"}


def gpupod_conf(random: Random) -> str:
    text = ""
    for name, nodes in PODS.items():
        nics = [{"nic_gres": "nic", "nics_per_node": count} for count in (4, 8) if nodes.other_gres]
        text += nodes.pod_section(
            name,
            partitions=POD_PARTITIONS[name],
            memory_per_node=nodes.memory,
            dedicated="yes" if name == "solo" else "no",
            partial_nodes=random.choice(["reject", "reject", "complete"]),
            unconstrained=random.choice(["route", "route", "reject"]),
            # Exclusive nodes come with all their GPUs, which would hide a fault in the other rules.
            exclusive=random.choice(["no", "no", "yes"]),
            **random.choice([{}, {}, {}, *nics]),
        )
    return text


@dataclass
class Component:
    shape: list[str] = field(default_factory=list)  # node, task and GPU options, which advice replaces
    rest: list[str] = field(default_factory=list)
    allowed: bool = False  # built to keep the rules


@dataclass
class Case:
    components: list[Component]
    array: bool = False
    updates: list[str] = field(default_factory=list)

    @property
    def options(self) -> str:
        parts = [shlex.join(component.rest + component.shape) for component in self.components]
        return "--hold " * bool(self.updates) + "--array=0-1 " * self.array + " : ".join(parts)

    @property
    def allowed(self) -> bool:
        return all(component.allowed for component in self.components)


def maybe(random: Random, chance: float, *choices: str) -> list[str]:
    return shlex.split(random.choice(choices)) if random.random() < chance else []


def spell(random: Random, nodes: int, gpus: int, gpu_type: str) -> list[str]:
    """One of the ways to ask for `gpus` on each of `nodes` nodes."""
    typed = random.choice(["", f"{gpu_type}:"])
    each = random.choice([count for count in (1, 2, 4, 8) if gpus % count == 0])
    total, tasks = nodes * gpus, nodes * gpus // each
    counted = [
        f"--gres=gpu:{typed}{gpus}",
        f"--gres=gpu:{typed}1,gpu:{typed}{gpus} --ntasks-per-node={each}",
        f"--gpus-per-node={typed}{gpus} -n{tasks}",
        f"--gpus-per-task={typed}{each} --ntasks-per-node={gpus // each}",
        f"--gres=gpu:{typed}{gpus} --ntasks-per-gpu=2",
        *[f"--sockets-per-node=2 --gpus-per-socket={typed}{gpus // 2}"] * (gpus % 2 == 0),
    ]
    totals = [
        f"-G{typed}{total}",
        f"-G{typed}{total} -n{tasks}",
        f"-G{typed}{total} --gpus-per-node={typed}{gpus}",
        f"-G{typed}{total} --gpus-per-task={typed}{each}",
        f"-n{tasks} --gpus-per-task={typed}{each}",
        f"-n{tasks} --gpus-per-task={typed}{each} --ntasks-per-node={gpus // each}",
        f"-n{total * 2} --ntasks-per-gpu=2",
        f"-n{tasks} --ntasks-per-node={gpus // each} --gres=gpu:{typed}{gpus}",
    ]
    way = random.choice(counted + totals)
    needs_count = way in counted and nodes > 1
    return way.split() + [f"-N{nodes}"] * (needs_count or random.random() < 0.3)


def allowed_component(random: Random, alone: bool) -> Component:
    """Whole nodes of a pod or, for a job of one component, any part of one node."""
    name, pod = random.choice(list(PODS.items()))
    whole = not alone or random.random() < 0.6
    nodes, gpus = (random.randint(1, 3), pod.gpus) if whole else (1, random.randint(1, pod.gpus))
    rest = [f"-p{random.choice(POD_PARTITIONS[name].split(','))}"] * (name == "solo" or random.random() < 0.6)
    constraints = [name] if name == "solo" else [name, name, f"ib,{name}", f"small|ib&{name}", f"[small|ib]&{name}"]
    rest += maybe(random, 0.75, *(f"-C'{constraint}'" for constraint in constraints))
    rest += maybe(random, 0.2, "--cpus-per-gpu=2", "--cpus-per-gpu=3", "-c2", "-c3")
    rest += maybe(random, 0.15, "--mem-per-cpu=1000", "--mem-per-gpu=8000", "--mem=0")
    rest += maybe(random, 0.1, "--exclusive", "--exclusive=user", "--oversubscribe", "--hint=nomultithread")
    if any(option.startswith("-C") for option in rest):
        rest += maybe(random, 0.15, "--prefer=small", "--prefer=ib", "--prefer=big&ib", f"-x{pod.name}1")
    return Component(spell(random, nodes, gpus, pod.gpu_type), rest, allowed=True)


def wild_gpus(random: Random) -> list[str]:
    typed = random.choice(["", "", "", "a100:", "a100:", "h100:", "v100:"])
    few, many = (lambda: random.choice([1, 2, 3, 4, 4, 7, 8, 8, 9])), (lambda: random.choice([2, 4, 8, 9, 12, 16, 24]))
    ways = [
        f"--gres=gpu:{typed}{few()}",
        f"--gres=gpu:{typed}{few()},gpu:{typed}{random.choice([0, few()])}",
        f"--gres=nic:1,gpu:{typed}{few()}",
        f"--gpus-per-node={typed}{few()}",
        f"-G{typed}{many()}",
        f"-G{typed}{many()}",
        f"--gpus-per-task={typed}{random.choice([1, 1, 2, 3, 4, 8])} -n{many()}",
        f"--gpus-per-task={typed}{random.choice([1, 2, 4])}",
        f"--gpus-per-socket={typed}{random.choice([1, 2, 4])} --sockets-per-node={random.randint(1, 2)}",
        f"--ntasks-per-gpu={random.randint(1, 2)} -n{many()}",
        f"--ntasks-per-gpu={random.randint(1, 2)}",
    ]
    return " ".join(random.sample(ways, random.choice([0, 1, 1, 1, 1, 1, 1, 1, 2, 2]))).split()


CONSTRAINTS = [
    *["gpupod"] * 8,
    *["hopper", "hopper", "solo", "ib", "ib", "small", "big", "volta", "ib&gpupod", "gpupod&ib", "gpupod|small"],
    *["gpupod&ib|small", "small|ib&gpupod", "(small|big)&ib", "(gpupod|hopper)&ib", "[gpupod|hopper]"],
    *["[gpupod|small]", "gpupod&[ib|(hopper&ib)]", "[(ib&gpupod)|(ib&small)]"],
    *["gpupod*1", "gpupod*2", "ib*2", "[gpupod*1&small*1]"],
    *["[ib*1&small*1]&gpupod", "small*1&gpupod", "[(ib&gpupod)*1&(ib&hopper)*1]", "gpupod|", "gpupod&"],
]
NODE_LISTS = ["pod1", "pod[2-3]", "small1", "small[1-2]", "pod1,small1", "hop[1-2]", "big1", "pod[1-3]", "small1,big1"]


def wild_component(random: Random) -> Component:
    shape = wild_gpus(random)
    shape += maybe(random, 0.5, "-N1", "-N2", "-N2", "-N2", "-N3", "-N1-2", "-N2-4", "-N1-3 --use-min-nodes", "-N1,2,4")
    shape += maybe(random, 0.25, *(f"-n{tasks}" for tasks in (1, 2, 3, 4, 8, 12, 16, 64, 100)))
    shape += maybe(random, 0.2, *(f"--ntasks-per-node={tasks}" for tasks in (1, 2, 3, 4, 8, 16)))
    shape += maybe(random, 0.07, "--ntasks-per-socket=1", "--ntasks-per-socket=4", "--ntasks-per-core=1", "-mplane=2")
    shape += maybe(random, 0.12, *(f"-w{nodes}" for nodes in NODE_LISTS))
    rest = maybe(random, 0.5, "-pgpu", "-pgpu", "-ppodonly", "-psolo", "-pother", "-pother,solo", "-psolo,gpu")
    rest += maybe(random, 0.6, *(f"-C'{constraint}'" for constraint in CONSTRAINTS))
    rest += maybe(random, 0.1, *(f"--prefer={name}" for name in ["gpupod", "hopper", "small", "ib&big", "ib*2"]))
    rest += maybe(random, 0.08, "-xpod1", "-xsmall[1-16]", "-xpod[1-24]", "-xpod[1-23]", "-xpod[1-24],hop[1-12]")
    cpus = [*(f"-c{count}" for count in (2, 3, 7, 8, 16, 40)), *(f"--cpus-per-gpu={count}" for count in (3, 4, 16))]
    rest += maybe(random, 0.3, *cpus, "--mincpus=32")
    rest += maybe(random, 0.2, "--mem=0", "--mem=9G", "--mem-per-cpu=1G", "--mem-per-cpu=16G", "--mem-per-gpu=60G")
    rest += maybe(random, 0.12, "--exclusive", "--exclusive", "--exclusive=user", "--oversubscribe", "--overcommit")
    rest += maybe(random, 0.08, "--hint=nomultithread", "--spread-job", "--contiguous", "-mcyclic")
    return Component(shape, rest)


UPDATES = [
    *["NumNodes=1", "NumNodes=1-1", "NumNodes=2", "NumNodes=2-2", "NumNodes=1-3", "NumTasks=4", "NumTasks=100"],
    *["NumCPUs=100", "CPUsPerTask=32", "MinCPUsNode=8", "MinMemoryCPU=64000", "TasksPerNode=2", "Contiguous=yes"],
    *["Gres=gpu:2", "Gres=gpu:8", "Gres=gpu:8", "Gres=gpu:a100:8", "Gres=gpu:h100:4", "Gres=gpu:4", "Gres=nic:1"],
    *["Gres=", "TresPerJob=gpu:4", "TresPerTask=gpu:1", "TresPerNode=gres/gpu:8", "CpusPerTres=gpu:32", "ReqSockets=1"],
    *["Partition=gpu", "Partition=other", "Partition=solo", "Features=", "Features=gpupod", "Features=hopper"],
    *["Features=absent", "Prefer=gpupod", "ExcNodeList=", "ExcNodeList=pod[1-24],hop[1-12],solo[1-10]"],
    *["ReqNodeList=", "ReqNodeList=pod[1-2]", "TimeLimit=5", "TimeMin=99999", "Nice=-5", "Dependency=afterok:0"],
]


def generate(random: Random) -> Case:
    kind = random.choices(["plain", "array", "heterogeneous", "updated"], [64, 6, 10, 20])[0]
    count = 2 if kind == "heterogeneous" else 1
    components = [
        allowed_component(random, count == 1) if random.random() < 0.4 else wild_component(random) for _ in range(count)
    ]
    case = Case(components, array=kind == "array")
    if kind != "updated":
        return case
    updates = [" ".join(random.sample(UPDATES, random.randint(1, 3))) for _ in range(random.randint(1, 3))]
    return dataclasses.replace(case, updates=updates)
