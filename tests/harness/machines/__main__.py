"""Write machines into a folder, replacing those of the same names."""

import argparse
import shutil
from pathlib import Path

from . import MACHINES, build, write_capture


def main() -> None:
    parser = argparse.ArgumentParser(prog="machines", description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="*", metavar="name", help=", ".join(MACHINES))
    arguments = parser.parse_args()
    for name in arguments.names or MACHINES:
        if name not in MACHINES:
            parser.error(f"no machine is called {name}")
        capture = arguments.folder / name
        shutil.rmtree(capture, ignore_errors=True)
        write_capture(build(name), capture)
        shutil.copyfile(capture / "topology.xml", arguments.folder / f"{name}.xml")


main()
