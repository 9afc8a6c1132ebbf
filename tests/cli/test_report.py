"""gpupod report, on generated histories."""

import gzip
import json
import os
import random
import re
import subprocess

import pytest

from harness import paths
from harness.cluster import USER
from harness.history import encode, finding, line, step_on

SEED = int(os.environ.get("GPUPOD_TEST_SEED", "1"))


@pytest.fixture
def file(tmp_path):
    return tmp_path / "history.jsonl"


@pytest.fixture
def text(gpupod, file):
    def run(lines, job=4711, *options, status=0):
        file.write_bytes(lines if isinstance(lines, bytes) else encode(*lines))
        return gpupod("report", job, "--history", file, *options, status=status, env={"TZ": "UTC"}).stdout

    return run


@pytest.fixture
def report(text):
    return lambda lines, job=4711, status=0: json.loads(text(lines, job, "--json", status=status))


@pytest.fixture
def outliers(report):
    return lambda lines: [(item["node"], item["id"], item["subject"]) for item in report(lines)["outliers"]]


def lines_of(report):
    return [each for step in report["steps"] for each in step["lines"]]


def carry(link, sent, received=None, prefix=""):
    link.update({f"{prefix}sent": int(sent), f"{prefix}received": int(sent if received is None else received)})


def test_the_manuals_example(text):
    lines = [line(step="batch"), *step_on(4)]
    lines[3]["findings"] = [finding()]
    carry(lines[3]["rails"][2], 1e11)
    manual = (paths.SOURCE / "docs/report.md").read_text()
    assert text(lines) == re.sub(r"^    ", "", re.search(r"# gpupod report 4711\n(.*?\n)\n\S", manual, re.S)[1], flags=re.M)


# Faults


def test_failures_come_first_and_set_the_status(report):
    lines = step_on(2)
    lines[0]["findings"] = [finding()]
    lines[1]["findings"] = [finding("MTU 1500", "fail", "roce-mtu", when="start")]
    where = {"job": 4711, "array": None, "step": "0", "run": 1}
    assert report(lines, status=1)["faults"] == [where | {"node": each["node"]} | each["findings"][0] for each in reversed(lines)]


def test_a_script_adds_only_the_faults_that_its_steps_lack(report):
    script = line(step="batch", findings=[finding("the link went down 2 times"), finding(subject="mlx5_5")])
    script["rails"][2]["counters"] = {"symbol_error": 5000}
    result = report([script, line(findings=[finding()])])
    assert [(item["step"], item["subject"]) for item in result["faults"]] == [("0", "mlx5_2"), ("batch", "mlx5_5")]
    assert result["outliers"] == []
    assert [item["id"] for item in report([script])["outliers"]] == ["errors"]


def test_a_thousand_nodes_fit_on_a_page(text):
    lines = [each for step in range(3) for each in step_on(1000, step=str(step), tasks=[])]
    lines += [line(step=str(step), exit_code=3 * (step == 50)) for step in range(3, 100)]
    for number, each in enumerate(lines[:3000]):
        each["findings"] = [finding(f"symbol_error rose by {number}", id="rdma-errors"), finding("ACS is on", id="pcie-acs")]
    lines[776]["findings"].append(finding("the GPU is lost", "fail", "gpu-count"))
    shown = text(lines, status=1).splitlines()
    assert len(shown) < 45 and max(map(len, shown)) < 130
    assert shown[3].startswith("  pod777: fail gpu-count") and "and 996 more: warn pcie-acs" in shown[4]
    assert any(row.startswith("4711.50 ") and "exit 3" in row for row in shown)


def test_recorded_text_stays_text(text, report):
    evil = "a\x1b[2J\n\r\x07\x9b%s%n" + '{"format":1,"job":4711,"step":"9",}'
    lines = step_on(3)
    lines[0].update(node=evil, user=evil, profile=evil, findings=[finding(evil, evil, evil, evil, evil)])
    lines[0]["variables"][evil] = {"value": evil, "origin": "user"}
    data = encode(*lines, line(step=evil))
    shown = text(data.replace(b"%s", b"\xff"))
    assert "a?[2J" in shown and "\nFaults" in shown and not re.search(r"[\0-\t\v-\x1f\x7f-\x9f]|\\x|\n\?", shown)
    result = report(data)
    assert result["faults"][0]["detail"] == evil and result["notes"] == [] and len(result["steps"]) == 2


# What stands out


def healthy_job(rng):
    lines = step_on(rng.choice([1, 2, 2, 3, 4, 7, 16]), seconds=rng.choice([1, 600, 86400]))
    traffic = rng.choice([0, 1e3, 1e6, 1e9, 1e13])
    used = rng.choice([1, 4, 7, 8])
    data = rng.choice([0, 1e9, 1e14])
    is_pipeline = rng.random() < 0.3
    for each in lines:
        share = 0.5 if is_pipeline and each in (lines[0], lines[-1]) else 1
        for index, rail in enumerate(each["rails"]):
            carry(rail, traffic * share * rng.uniform(0.85, 1.15) * (index < used) + rng.randrange(100_000))
            rail["counters"] = {"symbol_error": rng.choice([1, 1, 1, 40])} if rng.random() < 0.2 else {}
        each["gpus"] = [{"name": "gpu", "counters": {"thermal_slowdown_ms": rng.randrange(900)}}] * (rng.random() < 0.2)
        each["variables"]["UCX_NET_DEVICES"]["value"] = rng.choice(["mlx5_0:1"] * 5 + ["mlx5_4:1"])
    match rng.randrange(4):
        case 0:
            lines[0]["rails"][0]["received"] += int(data)
        case 1:
            for rail in lines[0]["rails"]:
                rail["sent"] += int(data)
        case 2:
            carry(lines[0]["front_end"][0], data / 50, data)
        case 3:
            for each in lines:
                carry(each["front_end"][0], data * rng.uniform(0.02, 0.5), data)
    return lines


def test_nothing_stands_out_in_healthy_jobs(report):
    rng = random.Random(SEED)
    lines = [each | {"step": str(step)} for step in range(400) for each in healthy_job(rng)]
    result = report(lines)
    assert len(result["steps"]) == 400 and result["outliers"] == result["faults"] == []


@pytest.mark.parametrize("nodes", [2, 3, 4, 32])
def test_each_kind_of_outlier_is_named_alone(report, nodes):
    def by_tcp(node, link, prefix=""):
        for rail in node["rails"]:
            carry(rail, 1000)
        carry(link, 1e11, prefix=prefix)

    slowed = [{"name": "0000:07:00.0", "counters": {"power_brake_ms": 40_000}}]
    cases = [
        (lambda node: carry(node["rails"][5], 3e11), "rail-traffic", "mlx5_5"),
        (lambda node: carry(node["rails"][5], 0), "rail-traffic", "mlx5_5"),
        (lambda node: node["rails"][1].update(counters={"symbol_error": 100}), "errors", "mlx5_1"),
        (lambda node: node.update(gpus=slowed), "slowed", "0000:07:00.0"),
        (lambda node: by_tcp(node, node["front_end"][0]), "tcp", ""),
        (lambda node: by_tcp(node, node["rails"][0], "netdev_"), "tcp", ""),
        (lambda node: node.update(profile="generic"), "profile", ""),
        (lambda node: node["variables"]["NCCL_IB_HCA"].update(value="mlx5_0", origin="user"), "variable", "NCCL_IB_HCA"),
        (lambda node: node["variables"].update(NCCL_IB_TC={"value": "1", "origin": "site"}), "variable", "NCCL_IB_TC"),
    ]
    if nodes > 2:
        cases.append((lambda node: node["variables"].pop("NCCL_IB_HCA"), "variable", "NCCL_IB_HCA"))
        cases.append((lambda node: node.update(rails=line(traffic=2e11)["rails"]), "node-traffic", ""))
    steps = [step_on(nodes, step=str(step)) for step in range(len(cases))]
    for lines, (spoil, *_) in zip(steps, cases):
        spoil(lines[1])
    found = [(int(item["step"]), item["node"], item["id"], item["subject"]) for item in report(sum(steps, []))["outliers"]]
    assert sorted(found) == [(step, "pod2", *case[1:]) for step, case in enumerate(cases)]


def test_just_under_the_thresholds_nothing_stands_out(outliers):
    lines = step_on(4)
    carry(lines[0]["rails"][5], 3.4e11)
    lines[1].update(rails=line(traffic=2.6e11)["rails"])
    lines[2]["rails"][1]["counters"] = {"symbol_error": 99}
    lines[3]["gpus"] = [{"name": "gpu", "counters": {"thermal_slowdown_ms": 35_000}}]
    assert outliers(lines) == []


def test_what_all_share_does_not_stand_out(outliers):
    lines = step_on(4, gpus=[{"name": "gpu", "counters": {"thermal_slowdown_ms": 90_000}}])
    for each in lines:
        each["variables"]["NCCL_SOCKET_IFNAME"] = {"value": each["node"], "origin": "site"}
        for rail in each["rails"]:
            rail["counters"] = {"local_ack_timeout_err": 3000}
    assert outliers(lines) == []


def test_what_was_not_read_is_not_taken_for_zero(outliers):
    lines = step_on(12)
    del lines[0]["rails"], lines[0]["front_end"], lines[0]["variables"]
    lines[1]["rails"][3] = {"name": "mlx5_3"}
    lines[2].update(rails=[{"name": "mlx5_0"}], front_end=[{"name": "eth0", "sent": 10**12, "received": 10**12}])
    assert outliers(lines) == []


def test_a_whole_job_on_tcp_is_one_line(text, outliers):
    lines = step_on(50, traffic=0, front_end=[{"name": "eth0", "sent": 10**11, "received": 10**11}])
    assert text(lines).count("fell back to TCP") == 1 and len(outliers(lines)) == 50
    assert outliers(lines[:1]) == []


def test_soft_roce_is_judged_by_its_packets(report):
    lines = step_on(2, seconds=10)
    for each, counts in zip(lines, [(500_000, 500_000), (500_000, 10)]):
        each["rails"] = [
            {"name": f"rxe{index}", "sent_packets": count, "received_packets": count, "netdev_sent": count * 4200, "netdev_received": count * 4200}
            for index, count in enumerate(counts)
        ]
    assert [(item["subject"], item["detail"]) for item in report(lines)["outliers"]] == [
        ("rxe1", "carried 20 packets, against 1.0M packets on other nodes")
    ]


# Naming a job

JOBS = [
    line(job=12), line(job=1234), line(job=5, array="1234_4"), line(job=123, array="123_40"), line(job=124, array="123_4"),
    line(job=124, array="123_4", step="batch"), line(job=200), line(job=200, step="10"), line(job=201), line(job=2**32 - 3),
]


@pytest.mark.parametrize("dump", [encode, *(lambda each, how=how: f" {json.dumps(each, **how)}\r\n".encode() for how in ({}, {"sort_keys": True}))])
def test_jobs_steps_tasks_and_components_are_found_however_a_line_is_spaced(report, dump):
    wanted = {
        "123": [3, 4, 5], "123_4": [4, 5], "124": [4, 5], " 0123_04.BATCH ": [5], "123.0": [3, 4], "12": [0],
        "200": [6, 7], "200.10": [7], "200+1": [8], "200+0.0": [6], "4294967293": [9],
    }
    for job, indices in wanted.items():
        result = report(b"".join(map(dump, JOBS)), job)
        assert (sorted(map(JOBS.index, lines_of(result))), result["notes"]) == (indices, []), job


@pytest.mark.parametrize("again", [{"at": 3601}, {"at": 10**7, "user": "bob", "uid": 1001}], ids=["requeued", "wrapped"])
def test_runs_of_one_job_id_are_kept_apart(report, text, again):
    first = [line(step="batch"), *step_on(3)]
    second = [line(step="batch", findings=[finding()], **again), line(traffic=0, profile="generic", **again)]
    result = report(second + first)
    assert [(step["run"], step["lines"]) for step in result["steps"] if step["step"] == "0"] == [(1, first[1:]), (2, second[1:])]
    assert result["outliers"] == [] and "2 runs" in result["notes"][0]
    assert "(during 4711.batch (run 2))" in text(first + second)


def test_a_script_that_starts_again_elsewhere_is_another_run(report):
    assert [step["run"] for step in report([line(step="batch"), line("pod2", step="batch", at=3601)])["steps"]] == [1, 2]


def test_clocks_that_differ_do_not_split_a_step(report):
    assert len(report([line(f"pod{at}", at=at, seconds=1) for at in (0, 20, 45)])["steps"]) == 1


@pytest.mark.parametrize(
    "arguments, cause",
    [
        *(([job], "is not a job") for job in ("", "abc", "1.", "1.x", "1_", "1_2+3", "1,2", "4294967296", "4294967295+1")),
        ([], "name a job"),
        (["1", "2"], "unexpected '2'"),
        (["1", "--frob"], "not an option of report"),
        (["1"], "no history is kept"),
        (["1", "--history="], "empty"),
        (["1", "--config", "/nonesuch"], "/nonesuch"),
        (["--history", "/nonesuch/%n", "1"], "/nonesuch/%n: there is no such file"),
        (["1", "--json", "--history", "-"], "job 1 is not in the history"),
    ],
)
def test_bad_usage_is_named(gpupod, arguments, cause):
    result = gpupod("report", *arguments, status=2, input=encode(line()).decode())
    assert cause in result.stderr and result.stdout == ""


# Files


@pytest.mark.parametrize("pattern", ["%n.jsonl", "%n/history", "%n"])
def test_the_key_finds_each_nodes_files_and_the_rotated_ones(gpupod, tmp_path, pattern):
    lines = step_on(5)
    folder = tmp_path / "a[1]*?(x)\\ 100%"
    for node, suffix, held in [
        ("pod1", "", lines[:1]), ("pod1", ".1", lines[:1]), ("pod2", ".12", lines[1:2]), ("pod3", "-20261231", lines[2:3]),
        ("pod4", ".2.gz", lines[3:4]), ("pod5", "-2026-12-31.gz", lines[4:]), ("pod5", ".3.xz", []),
    ]:
        path = folder / (pattern.replace("%n", node) + suffix)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes((gzip.compress if suffix.endswith(".gz") else bytes)(encode(*held)))
    (tmp_path / "gpupod.conf").write_text(f"[node]\nhistory = {str(folder).replace('%', '%%')}/{pattern}\n")
    result = json.loads(gpupod("report", 4711, "--json", env={"SLURM_CONF": f"{tmp_path}/slurm.conf"}, status=0).stdout)
    assert lines_of(result) == lines
    assert result["notes"] == [f"cannot read {path}: it is compressed, and not with gzip"]


def test_paths_may_be_several_a_folder_or_standard_input(gpupod, tmp_path):
    lines = step_on(4)
    (tmp_path / "old").mkdir()
    for name, each in zip(["old/x", "5%d", "5%d.bak"], [lines[0], lines[1], lines[3]]):
        (tmp_path / name).write_bytes(encode(each))
    options = ["--history=old", "--history=5%d", "--history=-", "--json"]
    result = gpupod("report", 4711, *options, cwd=tmp_path, input=encode(lines[2]).decode(), status=0)
    assert lines_of(json.loads(result.stdout)) == lines[:3]


def test_files_that_cannot_be_read_are_named(gpupod, public_dir, ordinary_user):
    for node in "abcde":
        (public_dir / node).mkdir()
    (public_dir / "a/h").write_bytes(encode(line()))
    (public_dir / "b/h").touch(0o600)
    (public_dir / "c").chmod(0o700)
    os.mkfifo(public_dir / "d/h")
    (public_dir / "e/h.1.gz").write_bytes(gzip.compress(encode(line("pod2")))[:-4])
    result = gpupod("report", 4711, "--history", f"{public_dir}/%n/h", user=USER.pw_uid, status=0)
    assert "on 2 nodes" in result.stdout
    assert sorted(result.stderr.replace(f"{public_dir}/", "").replace("gpupod: note: cannot read ", "").splitlines()) == [
        "all of e/h.1.gz: unexpected end of file", "b/h: Permission denied", "c: Permission denied", "d/h: it is not a plain file",
    ]


# Damage

WHOLE = encode(line("pod9"))
DAMAGE = {
    "torn": WHOLE[:700] + b"\n",
    "torn at a brace": WHOLE[: WHOLE.index(b"}") + 1] + b"\n",
    "torn in its job": b'{"format":1,"job":47\n',
    "glued": WHOLE[:700],
    "glued in a string": WHOLE[: WHOLE.index(b"alice")],
    "start lost": WHOLE[700:],
    "NULs": bytes(4096),
    "many NULs": bytes(5 << 20),
    "NULs within": WHOLE[:700] + bytes(100) + WHOLE[800:],
    "too long": encode(line("pod9", user="x" * (1 << 20))),
    "far too long": encode(line("pod9", user="x" * (5 << 20))),
    "not a number": WHOLE.replace(b"3600", b"NaN"),
    "no node": WHOLE.replace(b'"node"', b'"edon"'),
}


@pytest.mark.parametrize("kind", DAMAGE)
def test_a_torn_line_costs_only_itself(report, file, kind):
    lines = step_on(2)
    result = report(encode(lines[0]) + DAMAGE[kind] + encode(lines[1]))
    assert lines_of(result) == lines
    assert result["notes"] == [f"passed over a torn line that may belong in this report, at {file}:2"]


def test_notes_tell_other_jobs_damage_and_later_formats_apart(report, file):
    data = b"\n\r\n" + WHOLE[:-1] + encode(line(), line(format=2), line(job=1, format=2), {"format": 3, "id": {"job": 4711}})
    result = report(data + encode(line(job=1))[:700])
    assert len(lines_of(result)) == 2
    assert result["notes"] == [
        f"passed over a torn line of another job or step, at {file}:7",
        f"passed over 2 lines in a later format than this gpupod reads, the first at {file}:4",
    ]


def test_past_the_limit_faults_are_still_found(gpupod):
    short = '{"format":1,"job":1,"step":"%d","node":"pod1","start":"2026-12-29T10:00:00.000Z"}\n'
    data = "".join(short % step for step in range(50_007)) + encode(line(job=1, step="batch", findings=[finding()])).decode()
    result = gpupod("report", 1, "--history", "-", input=data, status=0)
    assert "went down" in result.stdout and "passed over 7 lines beyond the limit of 50000" in result.stderr


def mutated(value, rng):
    if rng.random() < 0.01:
        return rng.choice([None, True, -1, 0, 1e308, 2**70, "", "batch", "x\0y", [], [None], {}, {"": {}}])
    if isinstance(value, dict):
        return {key: mutated(item, rng) for key, item in value.items() if rng.random() > 0.01}
    return [mutated(item, rng) for item in value] if isinstance(value, list) else value


def test_random_damage_loses_no_whole_line_and_upsets_no_memory(prefix, file):
    rng = random.Random(SEED)
    whole, data = [], b""
    for step in range(40):
        for each in step_on(4, step=str(step), findings=[finding()], gpus=[{"name": "gpu", "counters": {"power_brake_ms": 5}}]):
            each["rails"][0]["counters"] = {"symbol_error": 5}
            broken = bytearray(encode(mutated(each | {"node": f"other-{each['node']}"}, rng)))
            for _ in range(rng.choice([0, 0, 1, 5])):
                at = rng.randrange(len(broken) + 1)
                broken[at : at + rng.choice([0, 1, 50, 5000])] = rng.choice([b"", b"\0", b"\n", b'"', b"{", b"\\", rng.randbytes(3)])
            whole.append(each)
            data += broken + encode(each)
    file.write_bytes(data)
    command = ["valgrind", "-q", "--error-exitcode=9", prefix / "libexec/gpupod/gpupod-report", "4711", "--history", file]
    for options in ([], ["--json"]):
        result = subprocess.run(command + options, capture_output=True, timeout=120)
        assert result.returncode == 0, result.stderr
    found = lines_of(json.loads(result.stdout.decode(), parse_constant=pytest.fail))
    assert [each for each in whole if each not in found] == []
