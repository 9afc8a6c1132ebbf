"""The installed libgpupod keeps its header's promises, and its example works. test_installs.py tries other prefixes."""

import json
import re
import subprocess

import pytest

from harness import example, machines

PRINTS = r"v?[df]?w?printf|f?puts|f?putc|putchar|fwrite|perror|psignal|v?warnx?|v?syslog|stdout|stderr"
EXITS = r"exit|_Exit|quick_exit|abort|assert_fail|assert_perror_fail|v?errx?|error|error_at_line"
# The C runtime puts these in every shared library.
RUNTIMES_OWN = {"completed.0", "__dso_handle", "__TMC_END__"}


def output(*command, **how):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, **how).stdout


def dynamic(path, tag):
    return re.findall(rf"^ *{tag} +(\S+)$", output("objdump", "--private-headers", path), re.M)


@pytest.fixture(scope="module")
def library(prefix):
    return prefix / "lib/libgpupod.so.0"


@pytest.fixture(scope="module")
def program(prefix, tmp_path_factory):
    env = example.ENV | {"PKG_CONFIG_PATH": str(prefix / "lib/pkgconfig")}
    return example.build(prefix, tmp_path_factory.mktemp("example"), env)


@pytest.fixture(scope="module")
def dgx(tmp_path_factory):
    return machines.write_capture(machines.build("dgx-a100"), tmp_path_factory.mktemp("dgx"))


def test_it_exports_the_headers_functions_and_nothing_else(prefix, library, tmp_path):
    output("gcc", "-fsyntax-only", "-aux-info", tmp_path / "declared", "-xc", prefix / "include/gpupod.h")
    declared = re.findall(r"gpupod\.h:.*?\*/.*?(\w+) \(", (tmp_path / "declared").read_text())
    assert "gpupod_node_open" in declared and all(name.startswith("gpupod_") for name in declared)

    symbols = [line.split()[1:] for line in output("nm", "--dynamic", "--defined-only", library).splitlines()]
    exported = [(kind, *name.split("@@")) for kind, name in symbols if kind != "A"]
    assert sorted(symbol[:2] for symbol in exported) == sorted(("T", name) for name in declared)
    assert all(re.fullmatch(r"GPUPOD_\d+\.\d+", symbol[-1]) for symbol in exported)


def test_its_soname_and_files(prefix, library):
    assert dynamic(library, "SONAME") == ["libgpupod.so.0"]
    assert (prefix / "lib/libgpupod.so").samefile(library)
    assert not list(prefix.rglob("*.la"))
    assert not [name for name in dynamic(library, "NEEDED") if "slurm" in name]


@pytest.mark.parametrize(
    "path, links",
    [
        ("bin/gpupod", True),
        ("lib/slurm/gpupod_step.so", True),
        ("lib/slurm/spank_gpupod.so", False),
        ("lib/slurm/job_submit_gpupod.so", False),
    ],
)
def test_only_the_command_and_the_step_load_it(prefix, path, links):
    assert ("libgpupod.so.0" in dynamic(prefix / path, "NEEDED")) == links


@pytest.mark.parametrize("compiler", ["gcc -xc -std=c99", "g++ -xc++ -std=c++11"])
def test_the_header_stands_alone(prefix, library, tmp_path, compiler):
    """Linking shows that C++ gets the C names."""
    source = "#include <gpupod.h>\n#include <gpupod.h>\nint main(void) { gpupod_config_free(NULL); return 0; }\n"
    strict = ["-pedantic", "-Wall", "-Wextra", "-Werror", f"-I{prefix}/include"]
    output(*compiler.split(), *strict, "-", f"-L{library.parent}", "-lgpupod", "-o", tmp_path / "caller", input=source)
    assert "gpupod_config_free" in output("nm", "--undefined-only", tmp_path / "caller")


def test_it_imports_nothing_that_prints_or_exits(library):
    """_exit() is for its children, and dprintf() for the follower, which writes only where a task asked it to."""
    imported = re.findall(r" U (\w+)", output("nm", "--dynamic", "--undefined-only", library))
    assert "_exit" in imported
    assert [name for name in imported if re.fullmatch(rf"(__)?({PRINTS}|{EXITS})(_chk|_unlocked)?", name)] in (["dprintf"], ["__dprintf_chk"])


def test_it_has_no_mutable_global(library):
    """Constant tables that hold pointers are in .data.rel.ro."""
    symbols = re.findall(r"^\w+ .{7} (\.\S+)\t\w+ +(?:\.hidden )?(\S+)$", output("objdump", "--syms", library), re.M)
    writable = {name for section, name in symbols if re.fullmatch(r"\.t?(data|bss)", section) and name != section}
    assert "__dso_handle" in writable, "the library is stripped"
    assert writable - RUNTIMES_OWN == set()


def test_the_example_finds_the_library_by_itself(program, library):
    assert example.library_of(program).samefile(library)


@pytest.mark.parametrize("name", [*machines.PROFILE_MACHINES.values(), "dgx-a100-shuffled", "hgx-a100-no-nic"])
def test_the_example_plans_as_the_command_does(program, gpupod, tmp_path, name):
    capture = machines.write_capture(machines.build(name), tmp_path)
    for topology, count in [(capture, 1), (capture, 3), (capture, 8), (capture / "topology.xml", 16)]:
        plan = json.loads(gpupod("plan", "--json", "--topology", topology, "--ntasks", count, status=0).stdout)
        assert len(plan["tasks"]) == count
        assert example.tasks(program, topology, count) == [(",".join(t["gpus"]), t["cpus"]) for t in plan["tasks"]]


@pytest.mark.parametrize(
    "arguments, words",
    [
        ([], "Usage: "),
        (["", "8"], "Usage: "),
        (["{dgx}", "0"], "Usage: "),
        (["{dgx}", "8x"], "Usage: "),
        (["{dgx}", "4097"], "4096"),
        (["{dgx}/absent", "8"], "{dgx}/absent"),
        (["{dgx}/proc/cpuinfo", "8"], "{dgx}/proc/cpuinfo"),
    ],
)
def test_the_example_answers_bad_input_with_one_line(program, dgx, arguments, words):
    command = [program, *(word.format(dgx=dgx) for word in arguments)]
    result = subprocess.run(command, env=example.ENV, capture_output=True, text=True)
    assert (result.returncode, result.stdout) == (2, "")
    (line,) = result.stderr.splitlines()
    assert words.format(dgx=dgx) in line


@pytest.mark.parametrize("name, count, status", [("", 8, 0), ("", 4097, 2), ("absent", 8, 2)])
def test_the_example_and_the_librarys_children_are_clean_under_valgrind(program, dgx, name, count, status):
    leaks = ["--leak-check=full", "--show-leak-kinds=definite,indirect"]
    command = ["valgrind", "--quiet", *leaks, program, dgx / name, str(count)]
    result = subprocess.run(command, env=example.ENV, capture_output=True, text=True)
    assert (result.returncode, re.findall(r"^==\d+==.*", result.stderr, re.M)) == (status, [])
