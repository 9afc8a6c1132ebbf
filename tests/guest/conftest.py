"""Fixtures for tests on a real kernel. Guests boot once, when first needed.

Their logs stay in build/guest/pod1 and pod2, or in a parallel run under build/guest/gwN. With
GPUPOD_KEEP_GUESTS=1 they stay up, for an hour from their boot, and the next such run installs its build in them.
"""

import contextlib
import os
import subprocess
from pathlib import Path

import pytest

from harness import paths
from harness.conda import CONDA
from harness.guest_cluster import GuestCluster
from harness.launchers import LIKE_LIGHTNING, LIKE_TORCHRUN


@pytest.fixture(scope="session")
def compile_program(tmp_path_factory):
    """Compiles a C file, named from this folder, with the given options, and returns the result's path."""

    def build(name, *options, compiler="gcc"):
        output = tmp_path_factory.mktemp("programs") / Path(name).name
        source = Path(__file__).parent / f"{name}.c"
        subprocess.run([compiler, "-D_GNU_SOURCE", "-O1", "-Wall", "-o", output, source, *options], check=True)
        return output

    return build


@pytest.fixture(scope="session")
def open_cluster(prefix, compile_program):
    """Makes a context manager for a GuestCluster, whose guests live in the given folder."""
    # The probe is static so that it starts quickly, and runs in an image that holds nothing else.
    probe, worker = compile_program("probe", "-static"), compile_program("worker", "-static", "-pthread")
    programs = {"probe": probe, "worker": worker, "like-torchrun": LIKE_TORCHRUN}
    files = {"/usr/local/bin/like-lightning": LIKE_LIGHTNING, "/opt/bare-image/bin/sh": Path("/bin/busybox").resolve()}
    for name, content in programs.items():
        files |= {f"/usr/local/bin/{name}": content, f"/opt/bare-image/usr/bin/{name}": content}
    files["/opt/bare-image/dev/null"] = ""
    keep = os.environ.get("GPUPOD_KEEP_GUESTS") == "1"

    @contextlib.contextmanager
    def opened(folder, **options):
        cluster = GuestCluster(paths.BUILD / folder, prefix, files, **options)
        if not keep:
            cluster.stop()
        yield cluster
        if not keep:
            cluster.stop()

    return opened


@pytest.fixture(scope="session")
def session_cluster(open_cluster):
    with open_cluster(Path("guest", os.environ.get("PYTEST_XDIST_WORKER", ""))) as cluster:
        yield cluster


@pytest.fixture(scope="module")
def shared_conda(session_cluster):
    """Shows pod1 what conda_prefix has installed, read-only and at the same paths."""
    options = "trans=virtio,version=9p2000.L,ro,msize=512000,cache=loose"
    mount = f"mkdir -p {CONDA} && mount -t 9p -o {options} conda {CONDA}"
    with session_cluster.start()[0].changed(mount, f"umount {CONDA}"):
        yield


@pytest.fixture
def cluster(session_cluster):
    """cluster.start(Site(...), nodes) returns the guests. The test must leave them idle and undrained."""
    yield session_cluster
    session_cluster.settle()


@pytest.fixture
def guest(cluster):
    """pod1, as a cluster of one node."""
    return cluster.start()[0]


@pytest.fixture
def guests(cluster):
    """pod1 and pod2, as one cluster."""
    return cluster.start(nodes=2)


@pytest.fixture
def nvml(guest, compile_program):
    """Makes a context manager in which pod1 has the stand-in NVML, with one of its faults."""

    def installed(fault, *options):
        built = compile_program("../harness/nvml", "-shared", "-fPIC", f"-DFAULT={fault}", *options)
        guest.put({"/tmp/nvml.so": built})
        library, forget = "/usr/lib/libnvidia-ml.so.1", "rm -f /run/gpupod/nvml"
        return guest.changed(f"cp /tmp/nvml.so {library}; {forget}", f"rm {library}; {forget}")

    return installed
