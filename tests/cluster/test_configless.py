"""Nodes that fetch their configuration from slurmctld, which does not send gpupod.conf."""

from harness import machines
from harness.daemon import wait_for
from harness.reference import DGX_A100_PLACEMENT, ReplayedPod


def test_plugstack_arguments_reach_nodes_that_have_no_files(prefix, private_mounts):
    with ReplayedPod(prefix, machines.build("dgx-a100"), configless=True) as pod:
        report = pod.report(pod.submit(script=pod.script))
        fetched = {path.name for path in (pod.dir / "spool/pod1/conf-cache").iterdir()}
    assert "plugstack.conf" in fetched and "gpupod.conf" not in fetched
    assert report.placement == DGX_A100_PLACEMENT


def test_the_sites_variables_need_a_file_that_the_plugstack_line_names(prefix, private_mounts):
    with ReplayedPod(prefix, machines.build("dgx-a100"), configless=True) as pod:
        conf = pod.write("gpupod.conf", pod.pod.pod_section() + "[env]\nNCCL_DEBUG = WARN\n")
        assert "NCCL_DEBUG=WARN" not in pod.report(pod.submit(script=pod.script)).variables

        line = (pod.dir / "plugstack.conf").read_text().strip()
        pod.write("plugstack.conf", f"{line} conf={conf}\n")
        pod.run("scontrol reconfigure", admin=True, check=True)
        wait_for(lambda: "NCCL_DEBUG=WARN" in pod.report(pod.submit(script=pod.script)).variables, "the new line")
