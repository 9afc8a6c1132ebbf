"""What a launch would tell of a capture, asked of the installed library as the SPANK plugin asks it."""

import ctypes
import os
from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from ctypes import POINTER, c_bool, c_char_p, c_int, c_size_t, c_uint, c_uint64, c_void_p
from pathlib import Path

STATUSES = ("ok", "warn", "fail", "unknown", "skipped")
GPUS_ON_NODE, JOB_NODES = 2, 3
TEXTS = ("id", "subject", "detail", "fix")


class Finding(ctypes.Structure):
    _fields_ = [("status", c_int), *((name, c_char_p) for name in TEXTS)]


class Launcher:
    def __init__(self, prefix: Path, config: Path) -> None:
        self.config = config
        self.library = ctypes.CDLL(str(prefix / "lib/libgpupod.so.0"))
        self.error = ctypes.create_string_buffer(1024)

    def call(self, name: str, returns: type, *arguments: object):
        function = getattr(self.library, f"gpupod_{name}")
        function.restype = returns
        return function(*arguments)

    def must(self, name: str, returns: type, *arguments: object):
        result = self.call(name, returns, *arguments, self.error)
        assert result, self.error.value
        return result

    def __call__(self, capture: Path, env: Mapping[str, str] = {}, *, gpus: Iterable[int] = (), unseen: int = 0,
                 nodes: int = 2, config: Path | None = None) -> list[dict[str, str]]:
        """Rows like those of `gpupod check --json`. The step holds `gpus`, or all, and `unseen` more."""
        with ExitStack() as handles:
            def handle(name: str, release: str, *arguments: object) -> c_void_p:
                made = c_void_p(self.must(name, c_void_p, *arguments))
                handles.callback(self.call, release, None, made)
                return made

            site = handle("config_load", "config_free", os.fsencode(config or self.config), None, c_uint(0))
            self.must("config_set", c_bool, site, b"topology", os.fsencode(capture))
            step = handle("step_new", "step_free", handle("node_open", "node_close", site))
            self.call("step_set_count", None, step, JOB_NODES, nodes)
            if held := set(gpus):
                self.must("step_set_gpus", c_bool, step, c_uint64(sum(1 << gpu for gpu in held)), None, 0)
                self.call("step_set_count", None, step, GPUS_ON_NODE, len(held) + unseen)
            strings = [f"{name}={value}".encode() for name, value in env.items()]
            self.must("step_set_user", c_bool, step, (c_char_p * (len(strings) + 1))(*strings))
            findings = handle("step_check", "findings_free", step)
            rows = []
            while found := self.call("findings_get", POINTER(Finding), findings, c_size_t(len(rows))):
                rows.append({"status": STATUSES[found[0].status], **{name: getattr(found[0], name).decode() for name in TEXTS}})
            return rows
