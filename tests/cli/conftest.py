"""Generated machines' captures, and `gpupod check` on them."""

import json

import pytest

from harness import machines
from harness.faults import Capture
from harness.launch import Launcher


@pytest.fixture(scope="module")
def captured(public_dir):
    cache = {}

    def get(name):
        if name not in cache:
            cache[name] = Capture(machines.build(name), public_dir / name)
        cache[name].mend()
        return cache[name]

    return get


@pytest.fixture(scope="module")
def check(gpupod):
    def run(root, *options, env=None):
        result = gpupod("check", "--json", "--root", getattr(root, "folder", root), *options, env=env)
        rows = json.loads(result.stdout)["checks"]
        assert result.returncode == any(row["status"] == "fail" for row in rows)
        assert all(row["fix"] for row in rows if row["status"] in ("warn", "fail"))
        return rows

    return run


@pytest.fixture(scope="module")
def launch(prefix, public_dir):
    (public_dir / "empty.conf").touch()
    return Launcher(prefix, public_dir / "empty.conf")
