"""Rules R1 to R9 and R11 on a real slurmctld, judged by what an ordinary user is allocated."""

import re
from collections import Counter

import pytest

from cluster.submit_support import SMALL, accepted, advice, gpus_held, pod_conf, refused, sbatch, start_site
from harness.cluster import slurm_release


@pytest.fixture(scope="module")
def site(start_module_cluster):
    return start_site(start_module_cluster)


@pytest.fixture
def cluster(site):
    site.configure(pod_conf())
    yield site
    site.cancel_all()
    site.check_daemons()


def fragment(cluster):
    """Leaves every GPU node with 3 GPUs free."""
    for node, free_of in [*((f"pod{n}", 8) for n in range(1, 5)), *((f"small{n}", 4) for n in range(1, 5))]:
        cluster.run(f"salloc --no-shell -N1 -w {node} --gres=gpu:{free_of - 3}", check=True)


def test_slurm_alone_splits_gpus_unevenly(cluster):
    cluster.configure(pod_conf("mode = audit"))
    job, _ = accepted(cluster, "-C gpupod -N2 -G8")
    assert sorted(gpus_held(cluster, job)[0]) == [1, 7]


@pytest.mark.parametrize(
    "options",
    ["-N2", "-N2 -p other --gres=gpu:2", "-N2 --gres=gpu:v100:2", "-N2 -w small[1-2] --gres=gpu:2", "-N2 --gres=nic:1"],
)
def test_r1_leaves_other_jobs_untouched(cluster, options):
    job, notes = accepted(cluster, options)
    fields = cluster.job(job)
    assert (notes, fields["Features"], fields["ExcNodeList"]) == ("", "(null)", "(null)")
    assert len(cluster.allocation(job)) == 2


def test_r1_a_list_of_other_nodes_can_grow_but_not_into_the_pod(cluster):
    job, notes = accepted(cluster, "-w small1 -G a100:8")
    assert (notes, gpus_held(cluster, job)) == ("", ([], [4, 4]))


def test_r2_one_node_may_be_part_of_a_pod_node(cluster):
    job, notes = accepted(cluster, "-N1 -w pod2 --gres=gpu:3")
    assert (notes, gpus_held(cluster, job)) == ("", ([3], []))


@pytest.mark.parametrize(
    "options, cause",
    [
        ("-C gpupod", "must use GPUs"),
        ("-C gpupod -N2 --gres=gpu:v100:8", "only a100"),
        ("-C gpupod --gres=gpu:9", "has 8 GPUs"),
        ("-C gpupod -N1 -G16", "has 8 GPUs"),
        ("-C gpupod -p other --gres=gpu:1", "not in other"),
        ("-C '[ib*1&small*1]&gpupod' -N2 --gres=gpu:4", "count"),
    ],
)
def test_r3_refuses_what_the_pod_cannot_give(cluster, options, cause):
    message = refused(cluster, options)
    assert cause in message
    job, _ = accepted(cluster, f"{options} {advice(message)}")
    inside, outside = gpus_held(cluster, job)
    assert inside and not outside


def test_r3_exclusive_alone_leaves_steps_side_by_side(cluster):
    script = "for step in 1 2; do srun --exact -N1 -n1 --mem=1 sh -c 'touch $SLURM_STEP_ID; until [ -e 0 -a -e 1 ]; do sleep .1; done' & done; wait"
    assert cluster.batch("-C gpupod -N1 --exclusive", f"mkdir both; cd both\n{script}; ls").split()[-2:] == ["0", "1"]


def test_r3_exclusive_alone_gives_steps_all_gpus(cluster):
    assert cluster.batch("-C gpupod -N2 --exclusive", "srun printenv SLURM_GPUS_ON_NODE").split() == ["8", "8"]


WHOLE = [
    "-N2 --gres=gpu:a100:8 --ntasks-per-node=8",
    "-N2 --gpus-per-node=8",
    "-G16",
    "-G a100:16",
    "-N2-4 -G16",
    "-n16 --gpus-per-task=1",
    "-n4 --gpus-per-task=4",
    "-G16 --gpus-per-task=2",
    "-N2 --ntasks-per-node=8 --gpus-per-task=1",
    "-n32 --ntasks-per-gpu=2",
    "-N2 --sockets-per-node=2 --gpus-per-socket=4",
    "-N2 --gres=gpu:2,gpu:8,gpu:0",
]


@pytest.mark.parametrize("options", WHOLE)
def test_r4_whole_nodes_in_every_spelling(cluster, options):
    # Without exclusive nodes, and beside a job that leaves 5 GPUs, nothing else keeps them whole.
    cluster.configure(pod_conf(exclusive="no"))
    cluster.run("salloc --no-shell -w pod1 --gres=gpu:3", check=True)
    job, notes = accepted(cluster, f"-C gpupod -p gpu {options}")
    assert (notes, gpus_held(cluster, job)) == ("", ([8, 8], []))


@pytest.mark.parametrize(
    "options, tasks",
    [("-n16 --gpus-per-task=1", 16), ("-G16", 2), ("-n16 --ntasks-per-gpu=1", 16), ("-n16 -G16 --mem-per-cpu=50", 16)],
)
def test_r4_steps_run_in_a_tied_job(cluster, options, tasks):
    command = "printenv SLURM_GPUS_ON_NODE"
    assert cluster.batch(f"-C gpupod {options}", f"srun {command}").split() == ["8"] * tasks
    if tasks > 2:
        assert cluster.run(f"srun -C gpupod {options} {command}", check=True).stdout.split() == ["8"] * tasks


PARTIAL = [
    "-N2 --gres=gpu:4",
    "-N2 --gres=gpu:a100:4",
    "-N2 --gpus-per-node=4",
    "-N2 -G8",
    "-G12",
    "-N1-2 --gres=gpu:4",
    "-N2 --gres=gpu:4 --exclusive",
    "-n12 --gpus-per-task=1",
    "-n8 --gpus-per-task=3",
    "-n8 --ntasks-per-node=4 --gpus-per-task=1",
    "-n8 -c64 --gpus-per-task=1",
    "-n24 --ntasks-per-gpu=2",
    "-N2 --gres=gpu:4 --cpus-per-gpu=64",
    "-n512 --gres=gpu:1",
    "-w pod[1-2] --gres=gpu:2",
    "-N2 --gres=gpu:8,gpu:4",
]


@pytest.mark.parametrize("options", PARTIAL)
def test_r5_refusal_gives_options_that_work_alone_and_appended(cluster, options):
    message = refused(cluster, f"-C gpupod {options}")
    assert "scales to all 8 GPUs of one node" in message
    for pasted in advice(message), f"{options} {advice(message)}":
        inside, outside = gpus_held(cluster, accepted(cluster, pasted)[0])
        assert len(inside) > (0 if "-N1-2" in options else 1) and set(inside) == {8} and not outside
        cluster.cancel_all()


@pytest.mark.parametrize("options", [*PARTIAL, "-N2 --sockets-per-node=2 --gpus-per-socket=1"])
def test_r5_complete_raises_to_whole_nodes(cluster, options):
    cluster.configure(pod_conf(partial_nodes="complete", exclusive="no"))
    job, notes = accepted(cluster, f"-C gpupod {options}")
    inside, outside = gpus_held(cluster, job)
    assert len(inside) > 1 and set(inside) == {8} and not outside
    assert "raised" in notes


@pytest.mark.parametrize("options", ["-N2 --gpus-per-node=4", "-N2 -G8", "-N2 --gres=gpu:4"])
def test_r5_complete_reaches_the_steps_of_a_batch_job(cluster, options):
    cluster.configure(pod_conf(partial_nodes="complete"))
    assert cluster.batch(f"-C gpupod {options}", "srun printenv SLURM_GPUS_ON_NODE").split() == ["8", "8"]


@pytest.mark.parametrize(
    "options, first, second",
    [
        ("-N2 --gres=gpu:4 --ntasks-per-node=4", (8, 8), (16, 16)),
        ("-N4 --gres=gpu:4 -n32", (16, 32), (32, 64)),
        ("-N2 -n8 --gpus-per-task=1", (8, 8), (16, 16)),
        # One task to a node is a launcher, which starts a rank for each GPU.
        ("-N2 --gres=gpu:4 --ntasks-per-node=1", (8, 1), (16, 2)),
    ],
)
def test_r5_advice_keeps_the_ranks_per_gpu_and_offers_fewer_nodes_first(cluster, options, first, second):
    def gpus_and_tasks(pasted):
        job, _ = accepted(cluster, f"{options} {pasted}")
        held = sum(gpus_held(cluster, job)[0]), int(cluster.job(job)["NumTasks"])
        cluster.cancel_all()
        return held

    offers = re.findall(r"use: (.*)", refused(cluster, f"-C gpupod {options}"))
    assert [*map(gpus_and_tasks, offers)] == [first, second]


def test_r5_warn_lets_it_through(cluster):
    cluster.configure(pod_conf(partial_nodes="warn"))
    job, notes = accepted(cluster, "-C gpupod -N2 --gres=gpu:4")
    assert gpus_held(cluster, job) == ([4, 4], []) and "Warning" in notes


def test_r5_memory_can_need_a_second_node(cluster):
    assert "takes 2 nodes" in refused(cluster, "-C gpupod -n8 --mem-per-cpu=200G --gres=gpu:2")
    assert "takes 2 nodes" in refused(cluster, "-C gpupod -G4 --mem-per-gpu=400G")


def test_r5_a_type_that_slurm_takes_for_the_pods(cluster):
    cluster.configure(pod_conf("mode = audit"))
    assert gpus_held(cluster, accepted(cluster, "-p podonly -N2 --gres=gpu:01001:4")[0]) == ([4, 4], [])
    cluster.configure(pod_conf())
    assert gpus_held(cluster, accepted(cluster, "-N2 --gres=gpu:01001:4")[0]) == ([], [4, 4])


@pytest.mark.parametrize("options", ["-G a100:4", "-C gpupod -G4", "-n4 --gpus-per-task=a100:1", "-w pod1 -G4"])
def test_r6_is_not_scattered_over_free_gpus(cluster, options):
    fragment(cluster)
    job, _ = accepted(cluster, options)
    witness, _ = accepted(cluster, "-p other -w plain1")
    cluster.allocation(witness)
    assert cluster.job(job)["JobState"] == "PENDING"
    others = cluster.run("squeue -h -t running -o %A", check=True).stdout.split()
    cluster.run(["scancel", *others], check=True)
    assert [share.gpus for share in cluster.allocation(job).values()] == [4]


@pytest.mark.parametrize("options", ["-C small -G8", "-p other -G8", "--prefer=small -G8"])
def test_r6_spares_a_job_whose_nodes_are_too_small(cluster, options):
    assert gpus_held(cluster, accepted(cluster, options)[0]) == ([], [4, 4])


@pytest.mark.parametrize("options", ["-N2 --gres=gpu:a100:8", "-N2 --gres=gpu:8", "-G16", "-x pod1 -G a100:16"])
def test_r7_routes_whole_nodes(cluster, options):
    job, notes = accepted(cluster, options)
    assert gpus_held(cluster, job) == ([8, 8], [])
    assert cluster.job(job)["Features"] == "gpupod" and "sent to pod gpupod" in notes


def test_r7_reject_asks_for_the_constraint(cluster):
    cluster.configure(pod_conf(unconstrained="reject"))
    message = refused(cluster, "-N2 --gres=gpu:a100:8")
    assert "-C gpupod" in message
    assert gpus_held(cluster, accepted(cluster, advice(message))[0]) == ([8, 8], [])


@pytest.mark.parametrize("options", ["-C volta -N2 --gres=gpu:8", "-C volta -G16", "-N6 --gres=gpu:8", "-N2-6 --gres=gpu:8"])
def test_r7_leaves_what_is_not_for_the_pod(cluster, options):
    job, _ = accepted(cluster, options)
    assert gpus_held(cluster, job)[1] == [8, 8]


@pytest.mark.parametrize("options", ["-p podonly --prefer=ib -G16", "--prefer=small -n16 --gpus-per-task=1"])
def test_r7_routes_a_total_that_only_has_a_preference(cluster, options):
    assert gpus_held(cluster, accepted(cluster, options)[0]) == ([8, 8], [])


def test_tasks_per_gpu_can_need_a_second_node(cluster):
    assert gpus_held(cluster, accepted(cluster, "-C gpupod --gres=gpu:8 --ntasks-per-gpu=1 -n16")[0]) == ([8, 8], [])
    assert "R5" in refused(cluster, "-C gpupod --gres=gpu:4 --ntasks-per-gpu=2 -n16")


def test_r7_leaves_whole_nodes_to_their_preference(cluster):
    assert gpus_held(cluster, accepted(cluster, "--prefer=volta -N2 --gres=gpu:8")[0]) == ([], [8, 8])


def test_a_preference_that_sbatch_carries_to_the_next_component_costs_no_job(cluster):
    job, _ = accepted(cluster, "--prefer=small --gres=gpu:a100:3 -C small : -n2 --gpus-per-task=4")
    assert gpus_held(cluster, f"{job}+1") == ([8], [])


def test_components_that_together_outgrow_the_pod_are_not_routed(cluster):
    job, _ = accepted(cluster, "-N3 --gres=gpu:8 : -N3 --gres=gpu:8")
    assert [len(cluster.allocation(f"{job}+{part}")) for part in (0, 1)] == [3, 3]


@pytest.mark.parametrize("options", ["-w pod[2-3] -G16", "-C ib -N2 -G16", "-C 'gpupod|small' -G16"])
def test_whole_nodes_that_are_not_bound_stay_whole(cluster, options):
    assert gpus_held(cluster, accepted(cluster, options)[0]) == ([8, 8], [])


@pytest.mark.parametrize(
    "options",
    [
        "-N2 --gres=gpu:a100:2",
        "-N2 -G a100:6",
        "-N2 --gres=gpu:2 -C 'gpupod|small'",
        "-N2 --gres=gpu:2 -C 'gpupod&ib|small'",
        "-N2 --gres=gpu:2 -C small --prefer=gpupod",
        "-N2 --gres=gpu:2 -x small1",
        "-N2 --gres=gpu:2 -w small1",
        "-N2 --gres=gpu:2 -x pod[1-2],pod1,pod2",
        "--gres=gpu:2 -C 'ib*2' -N2",
    ],
)
def test_r8_keeps_parts_of_nodes_off_the_pod(cluster, options):
    job, notes = accepted(cluster, options)
    inside, outside = gpus_held(cluster, job)
    assert not inside and len(outside) == 2 and "kept off pod gpupod" in notes


def test_r8_refuses_a_job_that_it_would_leave_no_node(cluster):
    message = refused(cluster, "-p podonly -N2 --gres=gpu:4")
    assert "rule R8" in message
    assert gpus_held(cluster, accepted(cluster, advice(message))[0]) == ([8, 8], [])


def test_r8_leaves_an_exclusive_job_its_pod_nodes(cluster):
    job, notes = accepted(cluster, "-p podonly -N2 --gres=gpu:4 --exclusive")
    assert (notes, gpus_held(cluster, job)) == ("", ([8, 8], []))


def test_r8_holds_a_range_to_one_node_where_the_pod_is_all_there_is(cluster):
    job, notes = accepted(cluster, "-p podonly -N1-2 --gres=gpu:4")
    assert gpus_held(cluster, job) == ([4], []) and "held to one node" in notes


@pytest.mark.parametrize("options", ["-w pod1,small1 --gres=gpu:2", "-C gpupod*2 -N2 --gres=gpu:2"])
def test_r8_refuses_a_job_that_demands_pod_nodes(cluster, options):
    assert gpus_held(cluster, accepted(cluster, advice(refused(cluster, options)))[0]) == ([8, 8], [])


@pytest.mark.parametrize("options", ["-N2 --gres=gpu:8", "--gres=gpu:8", "-G8"])
def test_r9_all_gpus_bring_all_cores(cluster, options):
    job, notes = accepted(cluster, f"-C gpupod {options}")
    assert {share.cpus for share in cluster.allocation(job).values()} == {256} and "billed" in notes


@pytest.mark.parametrize("options", ["--ntasks-per-node=8 -c4", "--cpus-per-gpu=2", "-n8 -c2", "--ntasks-per-gpu=2"])
@pytest.mark.parametrize("per_cpu, fits", [(3000, True), (8000, False)])
def test_r9_keeps_the_memory_per_cpu_that_was_asked_for(cluster, options, per_cpu, fits):
    job, notes = accepted(cluster, f"-C gpupod -N2 --gres=gpu:8 --mem-per-cpu={per_cpu} {options}")
    shares = cluster.allocation(job).values()
    assert all(share.memory == share.cpus * per_cpu and (share.cpus == 256) == fits for share in shares)
    assert ("--mem-per-cpu=3906 or less" in notes) != fits


def test_r9_keeps_the_task_count_that_c_implies(cluster):
    output = cluster.batch("-C gpupod --gres=gpu:8 -c32", "echo $SLURM_TASKS_PER_NODE; printenv GPUPOD_SUBMIT_NOTE")
    assert output.startswith("1\n") and "give that count with --ntasks-per-node" in output


def test_r9_leaves_steps_side_by_side(cluster):
    step = "srun --exact -n1 -c4 --gres=gpu:1 sh -c 'touch $SLURM_STEP_ID; until [ $(ls | wc -l) = 8 ]; do sleep .1; done'"
    script = f"mkdir eight; cd eight\nfor step in $(seq 8); do {step} & done; wait; echo $SLURM_CPUS_ON_NODE"
    assert cluster.batch("-C gpupod -N1 --gres=gpu:8 -n8 -c4 --mem-per-cpu=3G", script).split()[-1] == "256"


@pytest.mark.parametrize("options", ["--gres=gpu:8 --exclusive=user", "--gres=gpu:8 --oversubscribe", "--gres=gpu:7"])
def test_r9_keeps_the_users_choice(cluster, options):
    job, notes = accepted(cluster, f"-C gpupod -p gpu {options}")
    assert notes == "" and all(share.cpus < 256 for share in cluster.allocation(job).values())


@pytest.mark.parametrize(
    "options, gpus",
    [("-n4 --gpus-per-task=1", [4]), ("-n4 -G1", [1]), ("-n16 --gpus-per-task=1", [8, 8])],
)
@pytest.mark.parametrize("bound", ["-C gpupod", ""])
def test_an_odd_number_of_cpus_per_task_costs_no_job(cluster, bound, options, gpus):
    assert gpus_held(cluster, accepted(cluster, f"-p podonly {bound} -c3 {options}")[0]) == (gpus, [])


@pytest.mark.parametrize("tasks, noted", [(1, False), (2, False), (16, False), (3, True), (12, True)])
def test_r11_notes_an_uneven_task_count(cluster, tasks, noted):
    job, notes = accepted(cluster, f"-C gpupod -N2 --gres=gpu:8 --ntasks-per-node={tasks}")
    assert gpus_held(cluster, job) == ([8, 8], []) and ("evenly" in notes) == noted


@pytest.mark.parametrize(
    "constraint",
    ["ib,gpupod", "small|ib&gpupod", "(small|ib)&gpupod", "[small|ib]&gpupod", "gpupod&[small|ib]", " gpupod "],
)
def test_constraints_that_bind(cluster, constraint):
    assert "R5" in refused(cluster, f"-C '{constraint}' -N2 --gres=gpu:4")
    assert gpus_held(cluster, accepted(cluster, f"-C '{constraint}' -N2 --gres=gpu:8")[0]) == ([8, 8], [])


@pytest.mark.parametrize(
    "features",
    [
        "-C gpupod --prefer=small",
        "-C gpupod --prefer='small&ib'",
        "-C gpupod --prefer=small*1",
        "-C 'gpupod&[ib|(small&ib)]'",
    ],
)
def test_a_bound_job_is_not_led_off_the_pod(cluster, features):
    cluster.run("salloc --no-shell -C gpupod -N4 --gres=gpu:8", check=True)
    job, _ = accepted(cluster, f"{features} --gres=gpu:1")
    cluster.allocation(accepted(cluster, "-p other -w plain1")[0])
    cluster.run("scancel --state=running --partition=gpu", check=True)
    assert gpus_held(cluster, job) == ([1], [])


def test_a_preference_still_chooses_within_the_pod(cluster):
    cluster.run("scontrol update NodeName=pod3 Features=gpupod,ib,near ActiveFeatures=gpupod,ib,near", admin=True)
    try:
        assert set(cluster.allocation(accepted(cluster, "-C gpupod --prefer=near --gres=gpu:8")[0])) == {"pod3"}
        assert gpus_held(cluster, accepted(cluster, "-C gpupod --prefer=near --gres=gpu:8")[0]) == ([8], [])
    finally:
        cluster.run("scontrol update NodeName=pod3 Features=gpupod,ib ActiveFeatures=gpupod,ib", admin=True)


def test_dedicated_partitions_bind_their_jobs(cluster):
    cluster.configure(pod_conf(partitions="podonly", dedicated="yes"))
    assert "R5" in refused(cluster, "-p podonly -N2 --gres=gpu:4")
    assert "R3" in refused(cluster, "-p podonly")
    assert gpus_held(cluster, accepted(cluster, "-p podonly -G16")[0]) == ([8, 8], [])
    assert gpus_held(cluster, accepted(cluster, "-p podonly,other -N2 --gres=gpu:4")[0]) == ([], [4, 4])


def test_each_component_of_a_heterogeneous_job_is_multi_node(cluster):
    assert "heterogeneous" in refused(cluster, "-C gpupod --gres=gpu:8 : -C gpupod -N1 --gres=gpu:4")
    leader = int(accepted(cluster, "-C gpupod -G8 : -N1 --gres=gpu:a100:2")[0])
    assert gpus_held(cluster, f"{leader}+0") == ([8], [])
    assert gpus_held(cluster, f"{leader}+1") == ([], [2])


def test_arrays_test_only_salloc_and_srun_meet_the_same_rules(cluster):
    for command in "sbatch --array=0-3 --wrap=true", "sbatch --test-only --wrap=true", "salloc --no-shell", "srun":
        result = cluster.run(f"{command} -C gpupod -N2 --gres=gpu:4" + " true" * (command == "srun"))
        assert result.returncode != 0 and "rule R5" in result.stderr


@pytest.mark.parametrize(
    "options, cause",
    [
        ("-C '(gpupod' --gres=gpu:1", "')' is missing"),
        ("-C 'gpupod&&ib' --gres=gpu:1", "a feature is missing"),
        ("-C 'gpupod & ib' --gres=gpu:1", "blank"),
        ("-C '((gpupod))' --gres=gpu:1", "nested"),
        ("--prefer='ib*0' --gres=gpu:1", "count above 0"),
        ("-N2 --gres=gpu:99999999999", "too large"),
    ],
)
def test_malformed_input_is_named(cluster, options, cause):
    assert cause in refused(cluster, options)


def test_a_signed_count_does_not_pass_for_a_type(cluster):
    assert sbatch(cluster, "-p podonly -N2 --gres=gpu:+4").returncode != 0


@pytest.mark.skipif(slurm_release() < (23, 2), reason="Slurm has lists of node counts from 23.02")
def test_a_list_of_node_counts(cluster):
    assert "R5" in refused(cluster, "-C gpupod -N2,4 -G24")
    assert gpus_held(cluster, accepted(cluster, "-C gpupod -N1,2,4 -G16")[0]) == ([8, 8], [])


def nics_held(cluster, job):
    cluster.allocation(job)
    return re.findall(r" GRES=\S*nic\W(?:CNT:)?(\d+)", cluster.run(f"scontrol -d show job {job}", check=True).stdout)


@pytest.mark.parametrize(
    "options, nics",
    [("-N2 --gres=gpu:8", {"8"}), ("-G16", {"8"}), ("-N2 --gres=gpu:8,nic:2", {"2"}), ("--gres=gpu:8", set())],
)
def test_nic_gres_goes_to_multi_node_jobs_that_ask_for_none(cluster, options, nics):
    cluster.configure(pod_conf(nic_gres="nic", exclusive="no"))
    assert set(nics_held(cluster, accepted(cluster, f"-C gpupod {options}")[0])) == nics


@pytest.mark.parametrize(
    "options",
    [
        "--ntasks-per-gpu=2 -N2 --gres=gpu:8",
        "--ntasks-per-gpu=2 -G16",
        "--ntasks-per-gpu=2 -n32",
        "--cpus-per-gpu=4 -N2 --gres=gpu:8 --ntasks-per-node=2",
        "--cpus-per-gpu=4 -N2 --gres=gpu:8 -n2",
        "--cpus-per-gpu=3 -N2 --gres=gpu:8 --ntasks-per-node=16",
        "--cpus-per-gpu=32 -N2 --gres=gpu:8 --ntasks-per-node=3",
    ],
)
def test_nic_gres_changes_nothing_else_about_a_job(cluster, options):
    job, report = f"-C gpupod -x pod[3-4] {options}", "printenv SLURMD_NODENAME"

    def tasks_by_node(**keys):
        cluster.configure(pod_conf(exclusive="no", **keys))
        outputs = cluster.batch(job, f"srun {report}"), cluster.run(f"srun {job} {report}", check=True).stdout
        return [Counter(re.findall(r"^pod\d$", output, re.MULTILINE)) for output in outputs]

    without = tasks_by_node()
    assert all(len(tasks) == 2 for tasks in without)
    assert tasks_by_node(nic_gres="nic", nics_per_node=4) == without
    assert set(nics_held(cluster, accepted(cluster, job)[0])) == {"4"}


def test_one_pod_can_be_audited_while_another_enforces(cluster):
    cluster.configure(pod_conf() + "[pod small]\nmode = audit\n")
    assert "R5" in refused(cluster, "-C gpupod -N2 --gres=gpu:2")
    said = len(cluster.log())
    job, notes = accepted(cluster, "-C small -N2 --gres=gpu:2")
    assert (notes, gpus_held(cluster, job)) == ("", ([], [2, 2]))
    assert re.findall(r"gpupod: (\w+: action=\w+) .* pod=(\w+)", cluster.log()[said:]) == [("audit: action=reject", "small")]


def test_several_pods_each_keep_their_own_rules(cluster):
    cluster.configure(pod_conf() + SMALL.pod_section("small", partial_nodes="complete"))
    assert gpus_held(cluster, accepted(cluster, "-C small -N2 --gres=gpu:1")[0]) == ([], [4, 4])
    job, _ = accepted(cluster, "-N2 --gres=gpu:a100:4")
    assert cluster.job(job)["Features"] == "small" and gpus_held(cluster, job) == ([], [4, 4])
    job, notes = accepted(cluster, "-N2 --gres=gpu:2")
    assert set(cluster.allocation(job)) == {"volta1", "volta2"} and "pod gpupod,small" in notes


@pytest.mark.parametrize("export", ["", "--export=NONE"])
def test_notes_reach_the_batch_environment(cluster, export):
    show = "printenv GPUPOD_SUBMIT_NOTE"
    inherited = {"GPUPOD_SUBMIT_NOTE": "old"}
    options = f"{export} -N2 --gres=gpu:8"
    notes = accepted(cluster, f"--hold {options}")[1]
    assert notes.count("\n") == 1 and cluster.batch(options, show, env=inherited) == f"{notes}\n"
    assert cluster.batch(export, show, env=inherited) == ""


def test_only_the_last_constraint_counts(cluster):
    """https://github.com/reframe-hpc/reframe/issues/1348"""
    job, notes = accepted(cluster, "-C gpupod -C ib -N2 --gres=gpu:4")
    assert gpus_held(cluster, job) == ([], [4, 4]) and "-C 'gpupod&ib'" in notes
    assert gpus_held(cluster, accepted(cluster, advice(notes))[0]) == ([8, 8], [])


def test_typed_and_untyped_get_one_verdict(cluster):
    """https://github.com/PrincetonUniversity/jobstats/issues/53"""
    for gres in "gpu:4", "gpu:a100:4", "gpu:a100":
        assert "R5" in refused(cluster, f"-C gpupod -N2 --gres={gres}")
    assert "1 rtx_2080_ti GPU per node" in refused(cluster, "-C gpupod --gres=gpu:rtx_2080_ti")


def test_part_of_two_nodes_is_refused_and_of_one_accepted(cluster):
    """https://github.com/NVIDIA/nccl/issues/836"""
    assert "--gres=gpu:8" in refused(cluster, "-C gpupod -N2 --gres=gpu:4")
    assert gpus_held(cluster, accepted(cluster, "-C gpupod -N1 --gres=gpu:4")[0]) == ([4], [])
