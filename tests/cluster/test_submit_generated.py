"""Generated submissions on a real slurmctld, beside a twin without the plugin.

GPUPOD_TEST_SUBMISSIONS sets how many, and GPUPOD_TEST_SEED the first round's seed. With -s it prints the counts.
"""

import os
import re
import shlex
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from random import Random

from cluster.submit_generator import OTHERS, PARTITIONS, PLAIN, PODS, Case, Component, generate, gpupod_conf
from cluster.submit_support import POWER_SAVING, SCHEDULING, advice, sbatch
from harness.cluster import Cluster, parse_shares, slurm_release
from harness.daemon import wait_for

SUBMISSIONS = int(os.environ.get("GPUPOD_TEST_SUBMISSIONS", 300))
FIRST_SEED = int(os.environ.get("GPUPOD_TEST_SEED", 0))
PER_ROUND = 150
POD_GPUS = {node: pod.gpus for pod in PODS.values() for node in pod.names}


@dataclass
class Outcome:
    message: str
    # For each task of an array, or for the job: the GPUs held, by component and node.
    runs: dict[str, dict[tuple[str, str], int]] = field(default_factory=lambda: defaultdict(dict))

    @property
    def shares(self):
        """The first run's (node, GPUs) pairs."""
        return [(node, gpus) for (_, node), gpus in next(iter(self.runs.values()), {}).items()]

    @property
    def splits_a_pod_node(self):
        multi_node = [run for run in self.runs.values() if len(run) > 1]
        return any(0 < gpus < POD_GPUS.get(node, 0) for run in multi_node for (_, node), gpus in run.items())


def site(prefix, **how):
    settings = [*SCHEDULING, *POWER_SAVING, "SlurmctldDebug=error"]
    nodes = [*PODS.values(), *OTHERS, PLAIN]
    return Cluster(prefix, nodes, partitions=PARTITIONS, slurm_conf=settings, spank=False, **how)


def spare_slurm(case):
    """slurmctld 24.05 and 24.11 crash on --spread-job with a total of GPUs, with or without a plugin."""
    total = re.search(r"-G|--gpus-per-task|--ntasks-per-gpu|TresPerJob|TresPerTask", f"{case.options} {case.updates}")
    if total and slurm_release()[0] == 24:
        for component in case.components:
            component.rest = [option for option in component.rest if option != "--spread-job"]
    return case


def submit_all(cluster, cases):
    """Returns an Outcome for each job's name. One shell does it all, as starting programs from here is slow."""
    script = ""
    for number, case in enumerate(cases):
        options = f"-Jcase{number} " + case.options.replace(" : ", f" : -Jcase{number} ")
        updates = [f"scontrol update JobId=$job {shlex.join(change.split())}" for change in case.updates]
        script += f"job=$(sbatch --parsable --wrap=true {options})"
        script += f" && {{ {'; '.join(updates)}; scontrol release $job; }} >/dev/null 2>&1" if updates else ""
        script += f"\n[ -e /proc/{cluster.daemons['slurmctld'].pid} ] || exit\necho END >&2\n"
    messages = cluster.run("sh", input=script, timeout=400).stderr.split("END\n")
    assert len(messages) > len(cases), f"slurmctld died in one of {cases[: len(messages)][-2:]}"
    return {f"case{number}": Outcome(messages[number]) for number in range(len(cases))}


def collect(cluster, outcomes):
    """Records what each started job holds. Returns their names by id, and the names of pending jobs."""
    started, pending = {}, set()
    for line in cluster.run("scontrol -d -o show job", check=True).stdout.splitlines():
        fields = dict(re.findall(r"\b(JobId|JobName|JobState|HetJobId|ArrayJobId|ArrayTaskId)=(\S+)", line))
        name, state = fields.get("JobName"), fields.get("JobState")
        if state == "PENDING":
            pending.add(name)
        elif state in ("RUNNING", "CONFIGURING") and name != "filler":
            job = fields.get("HetJobId", fields["JobId"])
            job = "{ArrayJobId}_{ArrayTaskId}".format(**fields) if "ArrayJobId" in fields else job
            started[job] = name
            for node, share in parse_shares(line).items() if name in outcomes else ():
                outcomes[name].runs[job][fields["JobId"], node] = share.gpus
    return started, pending


def drain(cluster, outcomes):
    """Lets every job run that can. Only backfill starts the witness, and it tries all other jobs first."""
    while True:
        started, pending = collect(cluster, outcomes)
        if not started and not pending:
            return
        if not started:
            witness = "-Jwitness -pplain --nice=1000000"
            sbatch(cluster, f"{witness} : {witness}", check=True)
            started = wait_for(lambda: collect(cluster, outcomes)[0], "a job to start")
            if set(started.values()) == {"witness"}:
                return cancel(cluster, started)
        cancel(cluster, started)


def cancel(cluster, jobs):
    # scancel fails if one of them has just ended. Any that is left is found again.
    cluster.run(["scancel", *jobs], admin=True)


def fragment(cluster, random):
    """Takes some of the GPUs and CPUs of most nodes, with jobs of a user whom the rules pass by."""
    for group in [*PODS.values(), *OTHERS]:
        names = random.sample(group.names, len(group.names))
        partition = "solo" if group.name == "solo" else "gpu"
        for some in names[0::3], names[1::3]:
            share = f"--gres=gpu:{random.randint(1, group.gpus - 1)} -c{random.choice([2, 16, 48])}"
            cluster.submit(f"-Jfiller -p{partition} -w{','.join(some)} {share}", admin=True)
    wait_for(lambda: not cluster.run("squeue -h -t pending", check=True).stdout, "the fillers to start")


def run_round(cluster, cases, fragmentation):
    if fragmentation is not None:
        fragment(cluster, Random(fragmentation))
    outcomes = submit_all(cluster, cases)
    if fragmentation is not None:
        drain(cluster, outcomes)
        cluster.run("scancel --name=filler", admin=True, check=True)
    drain(cluster, outcomes)
    cluster.cancel_all()
    cluster.check_daemons()
    return list(outcomes.values())


def wrongly_lost(case, ours, twin):
    """For a job that ran only on the twin: why the rules do not account for that, or None."""
    if "rule R7" in ours.message:
        return None
    if case.allowed:
        return "it was built to keep the rules"
    per_socket = re.search(r"--gpus-per-socket=\S*?(\d+) --sockets-per-node=(\d)", case.options)
    if per_socket and any(gpus < int(per_socket[1]) * int(per_socket[2]) for _, gpus in twin.shares):
        return None  # Slurm gave it fewer GPUs than it asked for
    if "gpupod: " not in ours.message:
        return "nothing explains it"
    if len(case.components) > 1:
        return None
    if "-Cgpupod&[" in case.options and any(node not in PODS["gpupod"].names for node, _ in twin.shares):
        return None  # Slurm 22.05 let the brackets lead it off the pod that it asked for
    ranged = re.search(r"-N\d[-,]|--prefer=ib\*2", case.options)
    if "rule R5" in ours.message or "kept off" in ours.message or "rule R8" in ours.message:
        if len(twin.shares) == 1 and not ranged:
            return "it needs one node"
    if "rule R5" in ours.message and "--exclusive" not in case.options and "-per-socket" not in case.options:
        if all(gpus == POD_GPUS.get(node) for node, gpus in twin.shares) and "--prefer" not in case.options:
            return "it fills its nodes"
    if re.search(r"rule R3|malformed", ours.message) and not re.search(r"\*|--prefer", case.options):
        if "must use GPUs" not in ours.message:
            return "the pod can give what it asks"
    if "held to one" in ours.message and len(twin.shares) == 1:
        return "it needs one node"
    return None


def pasted_cases(case, ours, twin):
    """A refusal's options alone and, if Slurm takes the job's other options, in place of its shape."""
    options = shlex.split(advice(ours.message) or "") if "(rule R" in ours.message else []
    if options:
        yield Case([Component(options)])
    if options and twin.runs and len(case.components) == 1:
        rest = [option for option in case.components[0].rest if not option.startswith("-x")]
        yield Case([Component(options, rest)])


def run_alone(prefix, case, **how):
    """What Slurm does with some requests depends on the jobs around them, and on the nodes that those powered up."""
    with site(prefix, **how) as cluster:
        return run_round(cluster, [case], None)[0]


def check_round(prefix, ours, twin, seed, size, counts):
    """Yields each fault. Odd seeds start on a fragmented cluster, and even ones on an idle one."""
    random = Random(seed)
    conf = gpupod_conf(random) + "[submit]\nexempt_users = root\n"
    ours.write("gpupod.conf", conf)
    cases = [spare_slurm(generate(random)) for _ in range(size)]
    outcomes = run_round(ours, cases, seed if seed % 2 else None)
    # A job that ran is judged by what it held. The twin says what becomes of the others without the plugin.
    doubted = [case for case, outcome in zip(cases, outcomes) if not outcome.runs and not case.updates]
    on_twin = dict(zip(map(id, doubted), run_round(twin, doubted, None)))
    results = [(case, outcome, on_twin.get(id(case), Outcome(""))) for case, outcome in zip(cases, outcomes)]

    for case, outcome, twins in results:
        counts.update(
            submissions=1,
            ran=bool(outcome.runs),
            ran_only_on_twin=bool(twins.runs),
            refused_by_rule="(rule R" in outcome.message,
            split_on_twin=twins.splits_a_pod_node,
            arrays=case.array,
            heterogeneous=len(case.components) > 1,
            updated=bool(case.updates),
        )
        if outcome.splits_a_pod_node:
            yield f"evasion: {case.options} {case.updates}: {dict(outcome.runs)}"
        if twins.runs and wrongly_lost(case, outcome, twins):
            outcome, twins = run_alone(prefix, case, gpupod_conf=conf), run_alone(prefix, case)
            if twins.runs and not outcome.runs and (why := wrongly_lost(case, outcome, twins)):
                yield f"lost, though {why}: {case.options}: twin {twins.shares}\n{outcome.message}"

    pasted = list({case.options: case for result in results for case in pasted_cases(*result)}.values())
    counts.update(pasted=len(pasted))
    for case, outcome in zip(pasted, run_round(ours, pasted, None)):
        if not outcome.runs or outcome.splits_a_pod_node:
            yield f"pasted in vain: {case.options}: {outcome.shares}\n{outcome.message}"


def test_no_evasion_and_no_wrong_refusal(prefix, ordinary_user):
    counts, faults = Counter(), []
    for number, done in enumerate(range(0, SUBMISSIONS, PER_ROUND)):
        seed = FIRST_SEED + number
        with site(prefix, job_submit=True) as ours, site(prefix) as twin:
            for fault in check_round(prefix, ours, twin, seed, min(PER_ROUND, SUBMISSIONS - done), counts):
                faults.append(f"seed {seed}: {fault}")
                print(faults[-1], flush=True)
        print(dict(counts), flush=True)
    assert not faults, f"{len(faults)} faults, the first: {faults[0]}"
    # The oracle can tell: without the plugin, jobs do split pod nodes.
    assert counts["split_on_twin"] > SUBMISSIONS / 100 and counts["ran"] > SUBMISSIONS / 3
