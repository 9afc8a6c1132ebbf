"""Usage: layers.py [TREE]. Fails if a file of the product includes upward, or in a circle."""

import graphlib
import os
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

PRODUCT = ["cli", "cluster", "common", "job_submit", "spank"]
STACK = [f"common/{name}" for name in "include base os config topology plan profile node nccl health follow watch launch".split()]
PUBLIC = STACK[0]
PLUMBING = [PUBLIC, "common/base", "common/config"]
HELPERS = ["cli/config", "cli/history", "cli/inspect", "cli/monitor", "cli/nccl", "cli/verify"]

# What each part may include, besides itself. "cli" is the files at the top of that folder.
MAY_USE = {
    **{layer: STACK[:index] for index, layer in enumerate(STACK)},
    "common/examples": [PUBLIC],
    "cluster": PLUMBING,
    "job_submit": [*PLUMBING, "cluster"],
    "spank": PLUMBING,
    "cli": PLUMBING,
    **dict.fromkeys(HELPERS, [*STACK, "cluster", "cli", *HELPERS]),
}

INCLUDE = re.compile(r'\s*#\s*include\s*[<"]([^>"]+)[>"]')
SLURM_HEADER = re.compile(r"(.*/)?(slurm/.*|(slurm\w*|spank)\.h)")


@dataclass(frozen=True)
class Include:
    source: Path
    line: int
    name: str
    target: Path | None  # None for a header that is not in the tree


def part_of(path: Path) -> str:
    depth = 2 if path.parts[0] in ("cli", "common") else 1
    return "/".join(path.parent.parts[:depth])


def read_includes(tree: Path, source: Path) -> Iterator[Include]:
    for line, text in enumerate((tree / source).read_text(errors="replace").split("\n"), 1):
        if match := INCLUDE.match(text):
            places = (Path(os.path.normpath(Path(folder, match[1]))) for folder in (source.parent, ".", PUBLIC))
            yield Include(source, line, match[1], next((path for path in places if (tree / path).is_file()), None))


def misplaced(sources: list[Path]) -> Iterator[str]:
    for source in sources:
        if part_of(source) == "common":
            yield f"{source}: a source file of common/ belongs in the folder of its layer"
        elif part_of(source) not in MAY_USE:
            yield f"{source}: {part_of(source)}/ has no place among the layers in scripts/layers.py"


def forbidden(includes: list[Include]) -> Iterator[str]:
    for include in includes:
        part, where = part_of(include.source), f"{include.source}:{include.line}"
        if not include.target:
            if include.source.parts[0] == "common" and SLURM_HEADER.fullmatch(include.name):
                yield f"{where}: common/ may not include Slurm's {include.name}"
        elif part in MAY_USE and part_of(include.target) not in [part, *MAY_USE[part]]:
            yield f"{where}: {part}/ may not include {include.target}"


def circles(includes: list[Include]) -> Iterator[str]:
    """x.c and x.h count as one module, so this also finds modules that call each other."""
    users: dict[str, list[str]] = {}
    for include in includes:
        if include.target and (include.source.suffix, include.source.with_suffix(".h")) != (".c", include.target):
            users.setdefault(str(include.target.with_suffix("")), []).append(str(include.source.with_suffix("")))
    while True:
        try:
            graphlib.TopologicalSorter(users).prepare()
            return
        except graphlib.CycleError as error:
            circle = error.args[1]
        yield f"a circle of includes: {' -> '.join(circle)}"
        users[circle[1]] = [user for user in users[circle[1]] if user != circle[0]]


def main() -> None:
    tree = Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).resolve().parents[1]
    sources = sorted(path.relative_to(tree) for folder in PRODUCT for path in (tree / folder).rglob("*.[ch]"))
    if not sources:
        sys.exit(f"layers: {tree} has no source files")
    includes = [include for source in sources for include in read_includes(tree, source)]
    faults = [*misplaced(sources), *forbidden(includes), *circles(includes)]
    print(f"layers: {len(sources)} files", *faults, sep="\n")
    sys.exit(bool(faults))


if __name__ == "__main__":
    main()
