"""Fixtures that all tests share, the cmocka programs as tests, and the closing count."""

import contextlib
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from harness import paths
from harness.cluster import IS_ROOT, Cluster
from harness.cmocka import CmockaProgram

os.environ["PYTEST_DEBUG_TEMPROOT"] = str(paths.SCRATCH)


@pytest.fixture
def tmp_path(tmp_path):
    """As pytest's, but removed at once, since it may be in memory."""
    yield tmp_path
    shutil.rmtree(tmp_path, ignore_errors=True)


@pytest.fixture(scope="session")
def prefix():
    """Where `./run test` installed the project. Every user can read it."""
    assert paths.PREFIX.is_dir(), "nothing is installed: start the tests with ./run test"
    return paths.PREFIX


@pytest.fixture(scope="session")
def gpupod(prefix):
    """Runs the installed command: gpupod("plan", "--ntasks", 8, env={...}, status=0).

    `env` is all that it gets besides PATH. With `status`, any other exit status fails the test.
    """

    def run(*arguments, env=None, status=None, timeout=120, **how):
        result = subprocess.run(
            [prefix / "bin/gpupod", *map(str, arguments)],
            env={"PATH": os.defpath, "SLURM_CONF": os.devnull, **(env or {})},
            capture_output=True,
            text=True,
            errors="backslashreplace",
            timeout=timeout,
            **how,
        )
        assert status in (None, result.returncode), result.stdout + result.stderr
        return result

    return run


@pytest.fixture(scope="session")
def captures():
    """The folder of real machines' captures, with hwloc/ and nccl/ in it."""
    if not paths.CAPTURES.is_dir():
        pytest.skip("captures of real machines are not in ../shared/topologies")
    return paths.CAPTURES


@pytest.fixture(scope="session")
def ordinary_user():
    """For tests in which a cluster's user must differ from its administrator."""
    if not IS_ROOT:
        pytest.skip("only root can submit as another user than the cluster's administrator")


@pytest.fixture(scope="session")
def private_mounts():
    if subprocess.run(["unshare", "--mount", "true"], capture_output=True).returncode:
        pytest.skip("a mount namespace needs root, and a container that allows it")


@pytest.fixture(scope="module")
def public_dir():
    """A scratch folder that, unlike tmp_path, a cluster's user can read."""
    with tempfile.TemporaryDirectory(prefix="gpupod-", dir=paths.SCRATCH) as name:
        os.chmod(name, 0o755)
        yield Path(name)


def clusters(prefix):
    with contextlib.ExitStack() as running:
        yield lambda *arguments, **options: running.enter_context(Cluster(prefix, *arguments, **options))


@pytest.fixture
def start_cluster(prefix):
    """Starts a Cluster, given its arguments after the prefix. It ends with the test."""
    yield from clusters(prefix)


@pytest.fixture(scope="module")
def start_module_cluster(prefix):
    """The same for module-scoped fixtures. The cluster ends with the test file."""
    yield from clusters(prefix)


def pytest_collect_file(file_path, parent):
    if file_path.match("unit/test_*.c"):
        return CmockaProgram.from_parent(parent, path=file_path)
    return None


def group_of(path):
    """The guest tests form two groups of about equal length, since each group must boot its own guests."""
    if path.parent.name != "guest":
        return path.stem
    return "guest-ranks" if path.stem in ("test_shapes", "test_widening", "test_workers") else "guest"


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    """In a parallel run a worker takes a group at a time. The guests' come first, as they take longest."""
    if not hasattr(config, "workerinput"):
        return
    items.sort(key=lambda item: item.path.parent.name != "guest")
    for item in items:
        item.add_marker(pytest.mark.xdist_group(group_of(item.path)))


def pytest_unconfigure(config):
    reporter = config.pluginmanager.get_plugin("terminalreporter")
    if not reporter or hasattr(config, "workerinput"):
        return

    def count(*outcomes):
        return sum(len(reporter.stats.get(outcome, ())) for outcome in outcomes)

    reporter.write_line(
        f"{count('passed')} passed, {count('failed', 'error')} failed, {count('skipped', 'xfailed')} skipped"
    )
