"""Where the tests find the source, the build and what they have downloaded. `./run` sets the variables."""

import os
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("GPUPOD_TEST_BUILD", SOURCE / "build"))
PREFIX = (BUILD / "prefix").resolve()
CAPTURES = SOURCE.parent / "shared/topologies"
# Not $TMPDIR: every user must reach it, and socket paths must be short.
SCRATCH = Path(os.environ.get("GPUPOD_TEST_SCRATCH", "/tmp"))
CACHE = Path(os.environ.get("GPUPOD_TEST_CACHE", BUILD / "cache"))
