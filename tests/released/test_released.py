"""Nothing released breaks: today's gpupod takes the files and options of commit be88168, and answers as that did.

answers.json holds the release's answers, which record.py took. Do not edit it to make a test pass.
"""

import json

import pytest

from released.cluster import HERE, Site


def corrected(fields):
    """The release gave NVSHMEM all the node's rails, of which two tasks could choose the same."""
    for name in ("NVSHMEM_HCA_LIST", "APPTAINERENV_NVSHMEM_HCA_LIST"):
        if fields.get("GPUPOD_NICS") and set(fields["GPUPOD_NICS"].split(",")) <= set(fields.get(name, "").split(",")):
            fields[name] = fields["GPUPOD_NICS"]
    return fields


ANSWERS = json.loads((HERE / "answers.json").read_text(), object_hook=corrected)

# Advice to people that has been reworded on purpose.
REWORDED = {
    "add the pod's name to their Features= in slurm.conf, or take them out of `nodes`",
}


def released_part(now, then, check_ids, key=None):
    """`now` without what a later release may add: fields, and the rows of new checks."""
    if isinstance(now, dict) and isinstance(then, dict):
        return {key: released_part(now[key], then[key], check_ids, key) for key in then if key in now}
    if isinstance(now, list) and isinstance(then, list):
        rows = [row for row in now if key not in ("checks", "findings") or row["id"] in check_ids]
        return [released_part(*pair, check_ids) for pair in zip(rows, then)] + rows[len(then) :]
    return then if key == "fix" and isinstance(now, str) and then in REWORDED else now


def lines(value):
    """As text, since in Python 1 equals 1.0 and True."""
    return json.dumps(value, indent=1, sort_keys=True).splitlines()


@pytest.fixture(scope="module")
def site(prefix):
    with Site(prefix) as cluster:
        yield cluster


@pytest.fixture(scope="module")
def check_ids():
    reports = [answer.get("json", {}) for answer in ANSWERS]
    return {row["id"] for report in reports for row in report.get("checks", []) + report.get("findings", [])}


@pytest.fixture(scope="module")
def variable_names():
    return {name for answer in ANSWERS for task in answer.get("tasks", {}).values() for name in task}


@pytest.mark.parametrize(
    "command, then", [pytest.param(command, answer, id=command) for answer in ANSWERS for command in answer["commands"]]
)
def test_the_answer_is_the_releases(site, check_ids, variable_names, command, then):
    now = site.observe(command, then["plugstack"])
    assert now["status"] == then["status"]
    assert lines(released_part(now.get("json"), then.get("json"), check_ids)) == lines(then.get("json"))
    if "tasks" in then:
        # The release's unset variables count too: an option or an empty value may be why.
        tasks = {rank: {name: task[name] for name in task.keys() & variable_names} for rank, task in now["tasks"].items()}
        assert (tasks, now["speaks"]) == (then["tasks"], then["speaks"])


def test_the_configuration_keeps_its_line_endings():
    text = (HERE / "gpupod.conf").read_bytes()
    assert text.startswith(b"\xef\xbb\xbf") and b"[env]\r\n" in text and b"[env]\n" in text and b"enforce\rupdates" in text
