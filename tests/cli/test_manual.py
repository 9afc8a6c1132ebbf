"""The man pages and the completion list what the programs really take."""

import re
import shlex
import subprocess

import pytest

from harness import paths
from harness.cluster import Nodes

PAGES = ["gpupod.1", "gpupod.conf.5", "job_submit_gpupod.8", "spank_gpupod.8"]
OPTION = r"(?<![\w-])--[a-z][a-z-]*"


@pytest.fixture(scope="module")
def page(prefix):
    """An installed page's words: without its markup, but with a line for each of the source's."""

    def read(name):
        source = (prefix / f"share/man/man{name[-1]}" / name).read_text().replace("\\-", "-")
        return re.sub(r"^\.[BIR]{2} (.*)", lambda line: "".join(shlex.split(line[1].replace("'", ""))), source, flags=re.M)

    return read


@pytest.fixture(scope="module")
def commands(gpupod):
    """Each command, with the options that its --help lists."""
    names = re.findall(r"^  ([a-z]+) ", gpupod("--help", status=0).stdout, re.M)
    names = [name for name in names if name != "config"] + ["config init", "config check"]
    return {name: set(re.findall(rf"^  ({OPTION})", gpupod(*name.split(), "--help", status=0).stdout, re.M)) for name in names}


def subsections(text):
    return dict(re.findall(r"^\.SS (.*?)\n(.*?)(?=^\.S[SH] )", text, re.M | re.S))


@pytest.mark.parametrize("name", PAGES)
def test_pages_are_well_formed(name):
    result = subprocess.run(["groff", "-man", "-ww", "-z", paths.SOURCE / "docs/man" / name], capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (0, "")


def test_help_lists_every_option_in_the_source(commands):
    sources = "".join(path.read_text() for path in (paths.SOURCE / "cli").rglob("*.[ch]"))
    declared = {f"--{name}" for name in re.findall(r'\{"([a-z-]+)", (?:no|required)_argument', sources)}
    assert declared == set().union(*commands.values(), {"--help"})


def test_the_commands_page_has_each_command_with_its_options(page, commands):
    described = subsections(page("gpupod.1"))
    assert {title: set(re.findall(OPTION, text)) for title, text in described.items()} == {
        f"gpupod {name}": options for name, options in commands.items()
    }


def test_the_configuration_page_has_each_key_and_keyword(page, gpupod, tmp_path):
    tables = re.findall(r"gp_setting (\w+)_keys\[\] = \{(.*?)\};", (paths.SOURCE / "common/config/config.c").read_text(), re.S)
    described = {re.match(r"\[(\w+)", title)[1]: text for title, text in subsections(page("gpupod.conf.5")).items()}
    assert {section for section, _ in tables} == described.keys() - {"env"}
    for section, table in tables:
        keys = dict(re.findall(r"^\.T[PQ]\n(\w+) = (\S+)", described[section], re.M))
        assert set(keys) == set(re.findall(r'\{[A-Z]+\("?(\w+)', table))
        for key in (key for key in keys if "|" in keys[key]):
            (tmp_path / "conf").write_text(f"[{section}{' p' * (section == 'pod')}]\n{key} = ?\n")
            refusal = gpupod("topo", "--config", tmp_path / "conf", status=2).stderr.split("?")[-1]
            assert all(re.search(rf"\b{word}\b", refusal) for word in keys[key].split("|")), refusal
            assert len(re.findall(r",| or ", refusal)) == keys[key].count("|"), refusal


def test_the_spank_page_has_the_options_that_srun_shows(page, start_cluster):
    shown = start_cluster([Nodes("pod", 1)]).run("srun --help", check=True).stdout
    option = r"--gpupod[a-z-]*(?:=[a-z|]+)?"
    assert sorted(re.findall(rf"^\.TP\n({option})", page("spank_gpupod.8"), re.M)) == sorted(re.findall(rf"^ +({option})", shown, re.M))


def test_the_spank_page_has_every_public_variable(page):
    sources = "".join(path.read_text() for folder in ("common", "spank") for path in (paths.SOURCE / folder).rglob("*.[ch]"))
    private = {"GPUPOD_EXPORTED", "GPUPOD_PLUGSTACK", "GPUPOD_SUBMIT_NOTE"}
    assert set(re.findall(r"GPUPOD_[A-Z]+", page("spank_gpupod.8"))) == set(re.findall(r'"(GPUPOD_[A-Z_]+)"', sources)) - private


@pytest.fixture
def complete(prefix, tmp_path):
    """What Tab offers at the end of a line, with the real bash-completion."""

    def offers(line):
        words = re.findall(r"=|[^\s=]+", line) + [""] * line.endswith(" ")
        script = f"""
            source /usr/share/bash-completion/bash_completion
            COMP_WORDS=({shlex.join(words)}) COMP_CWORD={len(words) - 1} COMP_LINE={shlex.quote(line)} COMP_POINT={len(line)}
            __load_completion gpupod && _gpupod gpupod
            printf '%s\\n' "${{COMPREPLY[@]}}"
        """
        env = {"PATH": f"{prefix}/bin:/usr/bin", "XDG_DATA_DIRS": f"{prefix}/share"}
        return set(subprocess.run(["bash", "-c", script], env=env, cwd=tmp_path, capture_output=True, text=True).stdout.split())

    return offers


def test_completion_offers_each_command_and_its_options(complete, commands):
    assert complete("gpupod ") == {name.split()[0] for name in commands} | {"--help", "--version"}
    assert complete("gpupod config ") == {"init", "check", "--help"}
    for name, options in commands.items():
        assert complete(f"gpupod {name} --") == options | {"--help"}


@pytest.mark.parametrize("option", ["bind", "map", "visible"])
def test_completion_offers_the_real_keywords(complete, gpupod, option):
    refusal = gpupod("exec", f"--{option}", "?", "true", status=2).stderr
    keywords = set(re.findall(r"(\w+)(?:,| or |$)", refusal.split("?")[-1].strip()))
    assert complete(f"gpupod exec --{option} ") == complete(f"gpupod exec --verbose --{option}=") == keywords


def test_completion_offers_the_installed_profiles(complete, prefix):
    installed = {path.stem for path in (prefix / "share/gpupod/profiles").iterdir()}
    assert complete("gpupod plan --profile ") == installed | {"auto", "generic"}


def test_completion_offers_files_and_programs_where_they_belong(complete, tmp_path):
    (tmp_path / "node.xml").touch()
    assert complete("gpupod topo --topology no") == {"node.xml"}
    assert complete("gpupod plan --ntasks ") == set()
    assert "hostname" in complete("gpupod exec --bind=local --map block hostna")
