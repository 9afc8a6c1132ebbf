"""Usage: main_job.py PREFIX PLUGIN-FOLDER. Fails unless what is installed there does the main job, and its example builds."""

import json
import sys
from pathlib import Path

from harness import example, machines
from harness.reference import DGX_A100_PLACEMENT, PARTIAL_REQUEST, ReplayedPod

prefix, plugins = map(Path, sys.argv[1:])
with ReplayedPod(prefix, machines.build("dgx-a100"), plugin_dir=plugins) as pod:
    refusal = pod.run(PARTIAL_REQUEST)
    assert refusal.returncode and "gpupod" in refusal.stderr, refusal

    report = pod.report(pod.submit(script=pod.script))
    assert report.placement == DGX_A100_PLACEMENT, report
    assert "GPUPOD_PROFILE=dgx-a100" in report.variables, report

    plan = pod.run(f"{prefix}/bin/gpupod plan --ntasks 8 --json --topology {pod.dir}/machine", check=True)
    assert [task["cpus"] for task in json.loads(plan.stdout)["tasks"]] == [task[4] for task in report.tasks[:8]]

    program = example.build(prefix, pod.dir)
    assert example.library_of(program).is_relative_to(prefix)
    assert example.tasks(program, pod.dir / "machine", 8) == [(task[2], task[4]) for task in report.tasks[:8]]
