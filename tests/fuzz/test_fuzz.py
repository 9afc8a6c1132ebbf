"""Runs each libFuzzer target, fuzz_NAME.c, briefly from the inputs in seeds/NAME/.

FUZZ_RUNS=10000000 makes it a real search.
"""

import os
import subprocess
from pathlib import Path

import pytest

from harness.paths import BUILD, SOURCE

HERE = Path(__file__).parent
RUNS = int(os.environ.get("FUZZ_RUNS", "20000"))
# Targets whose best seeds are the product's own files.
SEEDS = {"profile": SOURCE / "conf/profiles"}


@pytest.mark.parametrize("name", sorted(path.stem.removeprefix("fuzz_") for path in HERE.glob("fuzz_*.c")))
def test_no_input_crashes_leaks_or_hangs(name, tmp_path):
    target = f"tests/fuzz/fuzz_{name}"
    subprocess.run(["make", "-s", "-j2", "-C", BUILD, target], check=True)
    seeds = SEEDS.get(name, HERE / "seeds" / name)
    options = [f"-runs={RUNS}", "-seed=1", "-timeout=20", "-max_len=8192"]
    result = subprocess.run(
        [BUILD / target, *options, tmp_path, seeds], cwd=tmp_path, capture_output=True, text=True, errors="replace"
    )
    assert result.returncode == 0, result.stderr[-6000:]
    assert f"Done {RUNS} runs" in result.stderr
