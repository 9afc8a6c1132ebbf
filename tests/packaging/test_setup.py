"""./run installs what it needs without harming the machine. apt is a stand-in that stops it there."""

import subprocess

import pytest

from harness.paths import SOURCE

APT_GET = """
case " $* " in
*" --simulate "*) echo "$PLAN" ;;
*" install "*)
    for word; do case $word in DPkg::Path=*) PATH=${word#*=} ;; esac; done
    echo "installing, with $(realpath $(command -v invoke-rc.d) $(command -v deb-systemd-helper))"
    exit 1 ;;
esac
"""
TOOLS = {"apt-get": APT_GET, "dpkg-query": 'echo "installed gcc"; [ "$1" = --show ]', "sudo": 'exec "$@"'}


@pytest.fixture
def set_up(tmp_path):
    def run(plan, **more_tools):
        for name, script in (TOOLS | more_tools).items():
            (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
            (tmp_path / name).chmod(0o755)
        env = {"PATH": f"{tmp_path}:/usr/sbin:/usr/bin", "HOME": str(tmp_path), "PLAN": plan}
        return subprocess.run([SOURCE / "run", "demo"], env=env, capture_output=True, text=True).stderr

    return run


def test_it_names_what_is_missing_and_hides_the_service_tools(set_up):
    announcement, installation = set_up("Inst make (4.3 Debian)").split("\n", 1)
    assert "slurmctld" in announcement.split() and "gcc" not in announcement.split()
    assert installation.split() == ["installing,", "with", "/usr/bin/true", "/usr/bin/true"]


@pytest.mark.parametrize(
    "plan, tools",
    [
        ("Inst slurmd [22.05.8-4] (22.05.8-4+deb12u3 Debian)", {}),
        ("Inst munge [0.5.15-2] (0.5.15-2+deb12u1 Debian)", {}),
        ("Remv slurm-smd [24.11.5-1]", {}),
        ("Inst slurm-client (22.05.8-4 Debian)", {"sbatch": "true"}),
    ],
    ids=["upgrade", "munge-upgrade", "removal", "site-build"],
)
def test_it_leaves_an_existing_slurm_alone(set_up, plan, tools):
    messages = set_up(plan, **tools)
    assert "nothing was installed" in messages and "installing, with" not in messages
