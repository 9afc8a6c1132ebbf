"""The Open OnDemand app, rendered by real ERB and submitted to real sbatch as OnDemand does it."""

import json
import shlex
import subprocess
from pathlib import Path

import pytest

from harness import machines
from harness.cluster import Nodes

POD = Nodes("pod", 2, features="gpupod,big")
OTHER = Nodes("other", 2, features="big")
WHOLE_NODES = {"gpu_count": "8", "node_count": "2"}

# Stands for the part of OnDemand's batch script that calls the app's files.
BATCH_SCRIPT = """#!/bin/bash
export HOME={home} host=localhost port
find_port() {{ echo 4321; }}
create_passwd() {{ echo secret; }}
source {app}/template/before.sh
{app}/template/script.sh
"""


@pytest.fixture(scope="module")
def app(prefix):
    return prefix / "share/gpupod/ondemand"


@pytest.fixture(scope="module")
def module_cluster(start_module_cluster, public_dir):
    machines.write_capture(machines.build("dgx-a100"), public_dir / "dgx")
    return start_module_cluster([OTHER, POD], gpupod_conf=POD.pod_section(), spank_args=[f"topology={public_dir}/dgx"])


@pytest.fixture
def cluster(module_cluster):
    yield module_cluster
    module_cluster.cancel_all()


@pytest.fixture(scope="module")
def render(app):
    def run(**fields):
        command = ["ruby", "-EUTF-8", Path(__file__).with_name("ondemand.rb"), app]
        return subprocess.run(command, input=json.dumps(fields), capture_output=True, text=True)

    return run


@pytest.fixture(scope="module")
def arguments(render):
    """OnDemand's own arguments for sbatch, then each item of `native` as one more."""

    def build(**fields):
        result = render(**fields)
        assert result.returncode == 0, result.stderr
        return ["-J", "sys/dashboard/sys/gpupod", "-t", "01:00:00", "--export", "NONE", *json.loads(result.stdout)["script"]["native"]]

    return build


def held(cluster, arguments):
    return {node: share.gpus for node, share in cluster.allocation(cluster.submit(shlex.join(arguments))).items()}


def test_the_untouched_form_gets_one_gpu(cluster, arguments):
    assert list(held(cluster, arguments()).values()) == [1]


def test_the_pod_choice_gets_whole_pod_nodes(cluster, arguments):
    assert held(cluster, arguments(pod="gpupod", gpu_type="", **WHOLE_NODES)) == {"pod1": 8, "pod2": 8}


@pytest.mark.parametrize(
    "typed", ["-Cgpupod", "-C gpupod", "--constraint=gpupod", "--constraint gpupod", "  -C\u00a0'gpupod' \r\n", "-C big -C gpupod"]
)
def test_the_box_takes_a_constraint_however_it_is_typed(cluster, arguments, typed):
    job = cluster.submit(shlex.join(arguments(slurm_options=typed)))
    assert cluster.job(job)["Features"] == "gpupod"
    assert set(cluster.allocation(job)) <= set(POD.names)


@pytest.mark.parametrize("typed, features", [("-C big", "big&gpupod"), ("-Cgpupod", "gpupod"), ("-C big|gpupod", "big|gpupod&gpupod")])
def test_a_typed_constraint_and_the_pod_choice_both_hold(cluster, arguments, typed, features):
    job = cluster.submit(shlex.join(arguments(pod="gpupod", slurm_options=typed)))
    assert cluster.job(job)["Features"] == features
    assert set(cluster.allocation(job)) <= set(POD.names)


def test_other_options_pass_and_beat_the_form(cluster, arguments):
    job = cluster.job(cluster.submit(shlex.join(arguments(slurm_options="--mem 2G -n3 --time=5"))))
    assert (job["MinMemoryNode"], job["NumTasks"], job["TimeLimit"]) == ("2G", "3", "00:05:00")


@pytest.mark.parametrize("text", ['a"b\\', "$(date) `date` $HOME; *", "<%= 1 %> #{1}", "x\"], a: [b # it's", "é\x7f\x9f😀"])
def test_what_a_user_types_stays_text(cluster, arguments, text):
    job = cluster.submit(shlex.join(arguments(slurm_options=f"--comment={shlex.quote(text)}")))
    assert cluster.run(f"squeue -h -j {job} -o %k", check=True).stdout == f"{text}\n"


@pytest.mark.parametrize(
    "fields, words",
    [
        ({"slurm_options": "-C 'gpupod"}, "Slurm option: a quote is not closed"),
        ({"slurm_options": "-C"}, "Slurm option: -C needs a value"),
        ({"slurm_options": "gpupod"}, "Slurm option: 'gpupod' is not an option"),
        ({"slurm_options": "--comment=two words"}, "Slurm option: 'words' is not an option"),
        ({"gpu_count": "0"}, "GPUs on each node: give a whole number"),
        ({"node_count": "2\n--hold"}, "Nodes: give a whole number"),
    ],
)
def test_bad_fields_are_named(render, fields, words):
    result = render(**fields)
    assert result.returncode != 0 and words in result.stderr


def test_a_refusal_stands_alone_and_its_options_work_in_the_box(cluster, arguments):
    partial = {"gpu_count": "4", "node_count": "2"}
    refusal = cluster.run(["sbatch", *arguments(slurm_options="-C gpupod", **partial)], input="#!/bin/sh\n")
    assert refusal.returncode != 0 and "--gres=gpu:a100:8" in refusal.stderr
    assert held(cluster, arguments(slurm_options="-C gpupod --gres=gpu:a100:8", **partial)) == {"pod1": 8, "pod2": 8}


def test_the_session_shows_the_plugins_notes_once_and_its_steps_are_placed(cluster, arguments, app):
    """A stand-in for Jupyter does what a user would in its terminal."""
    steps = 'echo "jupyter $*"\nsrun true\nsrun sh -c \'echo "task $GPUPOD_GPUS $JUPYTER_TOKEN"\''
    cluster.write("jupyter", f"#!/bin/sh\n{steps}\n", 0o755)
    script = BATCH_SCRIPT.format(app=app, home=cluster.home)
    (cluster.home / ".profile").write_text(f"PATH={cluster.dir}:$PATH\n")
    submitted = arguments(**WHOLE_NODES)

    told = cluster.run(["sbatch", "--hold", *submitted], input=script, check=True).stderr
    notes = [line.split("gpupod: ")[-1] for line in told.splitlines() if line.strip()]
    output = cluster.batch(shlex.join(submitted), script)
    assert notes and [output.count(note) for note in notes] == [1] * len(notes), output
    assert "--ip=localhost --port=4321" in output and "base_url=/node/localhost/4321/" in output
    tasks = [line.split()[1:] for line in output.splitlines() if line.startswith("task ")]
    assert len(tasks) == 16 and len({gpu for gpu, _ in tasks}) == 8
    assert {token for _, token in tasks} == {"secret"}, "srun passes the session's environment on"
