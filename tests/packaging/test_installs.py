"""Each way to install gpupod gives something that does the main job, with its source and build gone."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from harness.cluster import system_plugin_dir
from harness.paths import BUILD, SOURCE

JOBS = f"-j{os.cpu_count()}"
ENV = {"PATH": "/usr/sbin:/usr/bin", "PYTHONDONTWRITEBYTECODE": "1", "PYTHONPATH": str(SOURCE / "tests")}
MAIN_JOB = [sys.executable, Path(__file__).with_name("main_job.py")]

# Runs a command on a copy-on-write view of this machine, so that dpkg installs for real and changes nothing.
IN_A_THROWAWAY_ROOT = """
mount -t tmpfs scratch "$0" && cd "$0" && mkdir changes work root
mount -t overlay -o lowerdir=/,upperdir=changes,workdir=work overlay root
for folder in /dev /proc /sys "$1" "$2"; do mkdir -p "root$folder" && mount --rbind "$folder" "root$folder"; done
shift 2
exec chroot root "$@"
"""


def run(*command, cwd="/"):
    result = subprocess.run(command, cwd=cwd, env=ENV, capture_output=True, text=True, timeout=1200)
    assert result.returncode == 0, result.stdout[-4000:] + result.stderr[-4000:]
    return result.stdout


def install_and_run(source, prefix):
    run("./configure", f"--prefix={prefix}", cwd=source)
    run("make", JOBS, cwd=source)
    run("make", "install", cwd=source)
    shutil.rmtree(source)
    run(*MAIN_JOB, prefix, prefix / "lib/slurm")


@pytest.fixture(scope="module")
def version():
    return re.search(r"^VERSION = (.+)", (BUILD / "Makefile").read_text(), re.M).group(1)


@pytest.fixture(scope="module")
def slurm_version():
    return run("dpkg-query", "--show", "--showformat=${source:Upstream-Version}", "libslurm-dev")


@pytest.fixture(scope="module")
def tarball(version, tmp_path_factory):
    run("make", "dist", cwd=BUILD)
    return shutil.copy(BUILD / f"gpupod-{version}.tar.gz", tmp_path_factory.mktemp("dist"))


@pytest.fixture(scope="module")
def tracked_files():
    if not (SOURCE / ".git").exists():
        pytest.skip("this tree is not a git checkout")
    return set(run("git", "ls-files", cwd=SOURCE).splitlines())


@pytest.fixture(scope="module")
def debs(tarball, tmp_path_factory):
    folder = tmp_path_factory.mktemp("debs")
    run(SOURCE / "packaging/build-debs", tarball, folder)
    return {path.name.split("_")[0]: path for path in folder.glob("*.deb")}


def test_the_tarball_lacks_no_file_and_has_nothing_built(tarball, tracked_files):
    shipped = {name.partition("/")[2] for name in run("tar", "-tf", tarball).splitlines()}
    assert {name for name in tracked_files - shipped if not re.search(r"(^|/)\.", name)} == set()
    sources = {name for name in shipped if name.startswith("tests/") and not name.endswith("/")}
    assert {name for name in sources if not (SOURCE / name).exists()} == set()


def test_from_the_tarball(tarball, version, tmp_path, public_dir):
    run("tar", "-xf", tarball, cwd=tmp_path)
    install_and_run(tmp_path / f"gpupod-{version}", public_dir / "from-tarball")


def test_from_a_clone(tracked_files, tmp_path, public_dir):
    run("git", "clone", SOURCE.as_uri(), tmp_path / "clone")
    run("autoreconf", "-i", cwd=tmp_path / "clone")
    install_and_run(tmp_path / "clone", public_dir / "from-clone")


def test_from_the_debs(private_mounts, debs, tmp_path):
    folder = debs["gpupod"].parent
    script = 'dpkg --install "$0"/*.deb && exec "$@"'
    throwaway = ["unshare", "--mount", "sh", "-ec", IN_A_THROWAWAY_ROOT, tmp_path, SOURCE, folder]
    run(*throwaway, "sh", "-c", script, folder, *MAIN_JOB, "/usr", system_plugin_dir())


def test_lintian_has_no_error_or_warning(debs):
    (changes,) = debs["gpupod"].parent.glob("*.changes")
    run("lintian", "--fail-on=error,warning", changes)


def test_installing_a_deb_enables_nothing(debs, tmp_path):
    assert set(debs) == {"gpupod", "gpupod-controller", "gpupod-node"}
    for name, deb in debs.items():
        run("dpkg-deb", "--raw-extract", deb, tmp_path / name)
        assert sorted(os.listdir(tmp_path / name)) == ["DEBIAN", "usr"]
        assert sorted(os.listdir(tmp_path / name / "DEBIAN")) == ["control", "md5sums"]


def test_the_debs_are_tied_to_their_slurm(debs, version, slurm_version):
    year, month, point = slurm_version.split(".")
    controller, node = (run("dpkg-deb", "--field", debs[f"gpupod-{role}"]) for role in ("controller", "node"))
    assert f"Version: {version}-1+slurm{slurm_version}\n" in controller
    assert f"slurmctld (>= {slurm_version}), slurmctld (<< {year}.{month}.{int(point) + 1}~)" in controller
    assert f"(>= {year}.{month}), slurm-wlm-basic-plugins (<< {year}.{int(month) + 1}~)" in node
    assert "hwloc" not in controller and "verbs" not in controller


def test_the_rpms_are_split_by_role_and_tied_to_their_slurm(tarball, version, slurm_version, tmp_path):
    # Debian's RPM database is empty, so it can neither meet the dependencies nor tell Slurm's version.
    macros = [f"--define=_topdir {tmp_path}", f"--define=_dbpath {tmp_path}/db", f"--define=slurm_point {slurm_version}"]
    run("rpmbuild", "-tb", "--nodeps", *macros, tarball)

    def query(role, what):
        (package,) = tmp_path.glob(f"RPMS/*/gpupod-{role}-{version}-*.rpm")
        return run("rpm", *macros, "--query", what, "--package", package).splitlines()

    def plugins(role):
        return [Path(name).name for name in query(role, "--list") if "/slurm/" in name]

    assert plugins("controller") == ["job_submit_gpupod.so"]
    assert plugins("node") == ["gpupod_step.so", "spank_gpupod.so"]
    assert f"slurm-slurmctld = {slurm_version}" in query("controller", "--requires")
    assert any(line.startswith(f"(slurm >= {slurm_version[:5]} with") for line in query("node", "--requires"))
    assert query("controller", "--scripts") == query("node", "--scripts") == []
