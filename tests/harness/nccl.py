"""The real NCCL and CUDA runtime, which load without a GPU. Run as a module, this prints their include folders."""

import platform
from pathlib import Path

from .conda import conda_prefix


def nccl_prefix() -> Path:
    return conda_prefix("nccl", "nccl", "cuda-cudart-dev", "cuda-crt")


def nccl_includes() -> list[str]:
    """The compiler's options for their headers."""
    prefix = nccl_prefix()
    return [f"-isystem{prefix}/include", f"-isystem{prefix}/targets/{platform.machine()}-linux/include"]


if __name__ == "__main__":
    print(*nccl_includes(), sep="\n")
