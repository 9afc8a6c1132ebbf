"""Fixtures that several cluster tests share."""

import contextlib
import os
import subprocess
import sys

import pytest

from harness import stalling_mount
from harness.cluster import IS_ROOT
from harness.daemon import wait_for


@pytest.fixture
def stalled(tmp_path):
    """Makes a context manager in which a path hangs. It gives a function that counts the attempts on it."""
    if not IS_ROOT or not os.path.exists("/dev/fuse"):
        pytest.skip("a file that hangs needs root and /dev/fuse")

    @contextlib.contextmanager
    def stall(path):
        log = tmp_path / path.name
        with subprocess.Popen([sys.executable, stalling_mount.__file__, path.resolve(), log]) as server:
            try:
                wait_for(log.exists, "the mount")
                yield lambda: len(log.read_text().splitlines())
            finally:
                server.terminate()

    return stall
