"""docs/operating.md on a fresh cluster, with the page's own text, and real node_exporter, promtool and logrotate."""

import json
import re
import shutil
import subprocess
import urllib.request

import pytest

from harness import machines
from harness.cluster import SYSTEM_PATH, Nodes
from harness.daemon import Daemon, is_listening, reserve_port, wait_for
from harness.faults import Capture
from harness.held import held_step
from harness.monitor import FAIL, reasons, run_monitor, samples
from harness.paths import SOURCE

PAGE = (SOURCE / "docs/operating.md").read_text()
SLURM_CONF, KEYS, RECONFIGURE, ROTATION, SURVEY, DRAIN, FLEET, BY_HAND, REPORT = re.findall(r"^```\w*\n(.*?)^```", PAGE, re.M | re.S)


def program(name):
    return shutil.which(name, path=SYSTEM_PATH) or pytest.skip(f"{name} is not installed")


@pytest.fixture(scope="module")
def captures(public_dir):
    return {node: Capture(machines.build("hgx-a100-roce"), public_dir / node) for node in ("pod1", "pod2")}


@pytest.fixture
def nodes(captures):
    yield captures
    for capture in captures.values():
        capture.mend()


def scrape(folder):
    """What a real node_exporter makes of the folder."""
    with reserve_port() as holder:
        port = holder.getsockname()[1]
        options = [f"--web.listen-address=127.0.0.1:{port}", "--collector.disable-defaults", "--collector.textfile"]
        command = [program("prometheus-node-exporter"), *options, f"--collector.textfile.directory={folder}"]
        exporter = Daemon(command, {}, folder.parent / "exporter.log")
        try:
            wait_for(lambda: is_listening(port), "node_exporter")
            direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
            return direct.open(f"http://127.0.0.1:{port}/metrics").read().decode()
        finally:
            exporter.kill()


def test_the_page_can_be_followed(start_cluster, prefix, private_mounts, nodes, tmp_path):
    logrotate = program("logrotate")
    # Each slurmd has slurm.conf in the usual place, so that the page's one line is all that it needs.
    in_place = 'mount --bind "${SLURM_CONF%/*}" /etc/slurm; exec "$@"'
    wrappers = {name: ["unshare", "--mount", "sh", "-ec", in_place, "sh", "env", "-C", node.folder] for name, node in nodes.items()}
    cluster = start_cluster([Nodes("pod", 2)], spank_args=["topology=."], wrappers=wrappers, job_submit=True)

    def here(text):
        text = text.replace("/usr/sbin", f"{prefix}/sbin").replace("Interval=300", "Interval=2").replace("/shared", str(cluster.dir))
        return text.replace("/var/lib/prometheus/node-exporter", f"{cluster.dir}/%n-metrics")

    def typed(text, status=0):
        result = cluster.run(["sh", "-ec", text], admin=True)
        assert result.returncode == status, result.stderr
        return result.stdout

    cluster.write("slurm.conf", (cluster.dir / "slurm.conf").read_text() + here(SLURM_CONF))
    cluster.write("gpupod.conf", here(KEYS))
    typed(RECONFIGURE)
    metrics = cluster.dir / "pod2-metrics/gpupod.prom"
    wait_for(metrics.exists, "the metrics")
    assert typed(SURVEY.replace("gpupod check", f"env -C {nodes['pod1'].folder} gpupod check")) == ""
    cluster.write("gpupod.conf", here(KEYS + DRAIN))

    with held_step(cluster, "srun --propagate=NONE -C gpupod -N2 --gres=gpu:8", nodes=2) as step:
        nodes["pod2"].take_down("mlx5_1")
        wait_for(lambda: samples(metrics.read_text())["gpupod_drained"], "the drain")
    assert step.status == 0
    assert f"\n    {typed(FLEET).splitlines()[1]}\n" in PAGE
    scraped = samples(scrape(metrics.parent))
    assert (scraped['gpupod_check_status{check="rdma-port"}'], scraped["node_textfile_scrape_error"]) == (FAIL, 0)

    nodes["pod2"].mend()
    wait_for(lambda: cluster.node_states()["pod2"] == "idle", "the node to come back", 30)
    nodes["pod2"].take_down("mlx5_1")
    assert wait_for(lambda: reasons(cluster), "the second drain")["pod2"].endswith("until resumed by hand")
    nodes["pod2"].mend()
    own_reason, resume = BY_HAND.splitlines()
    typed(own_reason)
    assert reasons(cluster) == {"pod2": "new cable, ticket 7"}
    typed(resume)

    rotate = f"{logrotate} --force --state {tmp_path}/state {cluster.write('logrotate.conf', here(ROTATION))}"
    typed(f"{rotate}; srun -C gpupod -N2 --gres=gpu:8 true; {rotate}")
    assert (cluster.dir / "gpupod/pod2.jsonl.2.gz").exists()
    report = typed(REPORT.replace("4711", step.job), status=1)
    assert "on 2 nodes" in report and re.search(r"pod2: fail rdma-port mlx5_1: the link went down", report)


def assert_firing(prefix, tmp_path, metrics, alerts, minutes=45, is_fresh=True):
    """These metrics, held for that long, must raise those alerts and no other."""
    series = []
    for line in re.findall(r"^gpupod_.*", metrics, re.M):
        name, value = line.rsplit(" ", 1)
        values = f"0+{60 * is_fresh}" if "timestamp" in name else f"{value}+0"
        series.append({"series": name, "values": f"{values}x{minutes}"})
    wanted = [{"labels": f'{{alertname="{alert}",node="{node}"}}', "value": 1} for alert, node in alerts]
    case = {"expr": 'count by (alertname, node) (ALERTS{alertstate="firing"})', "eval_time": f"{minutes}m", "exp_samples": wanted}
    rules = [str(prefix / "share/gpupod/gpupod-alerts.yml")]
    (tmp_path / "test.yml").write_text(json.dumps({"rule_files": rules, "tests": [{"interval": "1m", "input_series": series, "promql_expr_test": [case]}]}))
    result = subprocess.run([program("promtool"), "test", "rules", tmp_path / "test.yml"], capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr


def test_each_alert_fires_on_what_the_monitor_wrote_and_only_then(start_cluster, prefix, nodes, tmp_path):
    promtool = program("promtool")
    cluster = start_cluster([Nodes("pod", 2)], spank_args=["topology=.", "drain=yes", "metrics_file={dir}/metrics/%n.prom"])
    pod1, pod2 = nodes.values()

    def written(node, **how):
        run_monitor(cluster, node, pod1.folder if node == "pod1" else pod2.folder, **how)
        text = (cluster.dir / f"metrics/{node}.prom").read_text()
        subprocess.run([promtool, "check", "metrics"], input=text, text=True, check=True)
        return text

    healthy = written("pod1")
    assert_firing(prefix, tmp_path, healthy, [])
    assert_firing(prefix, tmp_path, healthy, [("GpupodMonitorSilent", "pod1")], is_fresh=False)
    assert_firing(prefix, tmp_path, written("pod9", status=2), [("GpupodMonitorFails", "pod9")])

    pod1.take_down("mlx5_1")
    pod2.take_down("mlx5_1")
    drained = written("pod1")
    assert_firing(prefix, tmp_path, drained, [], minutes=5)
    assert_firing(prefix, tmp_path, drained, [("GpupodCheckFails", "pod1")])
    assert_firing(prefix, tmp_path, written("pod2"), [("GpupodDrainLimitReached", "pod2")], minutes=5)
    cluster.run("scontrol update NodeName=pod1 State=RESUME", admin=True, check=True)
    assert_firing(prefix, tmp_path, written("pod1"), [("GpupodNodeHeld", "pod1")], minutes=5)

    pod2.mend()
    pod2.record("nvml", gpus={})
    assert_firing(prefix, tmp_path, written("pod2"), [("GpupodGpusUnknown", "pod2")])


def test_node_exporter_takes_an_odd_name_and_repeated_findings(start_cluster, nodes):
    program("prometheus-node-exporter")
    cluster = start_cluster([Nodes("pod", 1)], spank_args=["topology=.", "metrics_file={dir}/metrics/gpupod.prom"])
    cluster.write("gpupod.conf", "[node]\nskip_checks = nonesuch, other\nrails_out_of_service = x, y\n")  # each warns twice
    run_monitor(cluster, 'po"d\\1', nodes["pod1"].folder)
    scraped = scrape(cluster.dir / "metrics")
    assert "\nnode_textfile_scrape_error 0\n" in scraped
    assert 'node="po\\"d\\\\1",status="warn",subject="rails_out_of_service"} 1' in scraped
    assert scraped.count("\ngpupod_") == (cluster.dir / "metrics/gpupod.prom").read_text().count("\ngpupod_")
