"""The manual's examples run, its links lead somewhere, and its lists of names and terms are whole."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

import misstep
import misstep.cli
from tests.support.fake_models import erratic
from tests.support.model_servers import ChatServer

ROOT = Path(__file__).resolve().parents[1]
MANUAL = sorted((ROOT / "docs").glob("*.md"))
PAGES = [*sorted(ROOT.glob("*.md")), *MANUAL]
LOCAL_MODEL = "http://127.0.0.1:8080/v1"
RUN_ELSEWHERE = {"index", "diagnose", "integrations"}  # by the tests of the demo, its tutorial and the integrations
NEED_DATA = {"real-models", "performance"}

BLOCK = re.compile(r"^```(\w+)\n(.*?)^```\n(?:\n```text\n(.*?)^```)?", re.DOTALL | re.MULTILINE)
COMMAND = re.compile(r"^misstep .*\n", re.MULTILINE)


def blocks(page):
    """Each block's language and code, and the output that the page quotes right after it."""
    return BLOCK.findall(page.read_text("utf-8").replace("\\\n", ""))


def exit_code(command):
    return int(command.partition("# exits ")[2] or 0)


def run_shell(script, cli):
    """Runs misstep's commands in this process, and the lines between them in a shell. Returns what misstep printed."""
    printed = ""
    for before, line in zip(COMMAND.split(script), COMMAND.findall(script), strict=False):
        if before:
            subprocess.run(["sh", "-ec", before.replace("python ", f"{shlex.quote(sys.executable)} ")], check=True)
        command, _, target = line.strip().partition(" > ")
        code, out, err = cli(*shlex.split(command, comments=True)[1:])
        assert code == exit_code(line), line + out + err
        if target:
            Path(target).write_text(out)
        printed += out
    return printed


@pytest.mark.parametrize(
    "page", [page for page in MANUAL if page.stem not in RUN_ELSEWHERE | NEED_DATA], ids=lambda page: page.stem
)
def test_the_examples_run_and_print_what_the_page_quotes(page, cli, write_module):
    with ChatServer(erratic, keep=False) as server:
        for language, code, quoted in blocks(page):
            if module := re.match(r"# (\w+)\.py", code):
                write_module(module[1], code)
            elif language == "python":
                exec(code, {})
            elif language == "yaml":
                name = re.match(r"# (\S+)", code)[1]
                Path(name).write_text(code)
                if page.stem == "studies":
                    assert cli("run", "--study", name, "--limit", 1, "--dry-run").code == 0
            elif language == "sh":
                printed = " ".join(run_shell(code.replace(LOCAL_MODEL, server.url), cli).split())
                assert " ".join(quoted.split()) in printed
    for figure in re.findall(r"`(figures/\S+)`", page.read_text("utf-8")):
        assert Path(figure).stat().st_size


def test_the_recipes_for_contributors_work_in_a_copy_of_the_source(tmp_path):
    shutil.copytree(ROOT / "src", tmp_path / "src")
    lines = []
    for language, code, _ in blocks(ROOT / "CONTRIBUTING.md"):
        heading, _, body = code.partition("\n")
        if language == "python":
            (tmp_path / heading.removeprefix("# ")).write_text(body)
        elif language == "diff":
            file = tmp_path / heading.removeprefix("# ")
            before, added = (line[1:] for line in body.splitlines(keepends=True))
            file.write_text(file.read_text("utf-8").replace(before, before + added), "utf-8")
        elif language == "sh":
            subprocess.run(["sh", "-ec", COMMAND.sub("", code)], cwd=tmp_path, check=True)
            lines += COMMAND.findall(code)
    commands = [shlex.split(line, comments=True)[1:] for line in lines]
    script = f"from misstep.cli import run_command; print([run_command(command) for command in {commands}])"
    environ = os.environ | {"PYTHONPATH": str(tmp_path / "src")}
    result = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, env=environ, capture_output=True, text=True)
    assert commands
    assert result.stdout.endswith(f"{[exit_code(line) for line in lines]}\n"), result.stdout + result.stderr


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_files_that_a_page_names_exist(page):
    for path in re.findall(r"`([\w.]+/[\w/*.-]+\.(?:py|sh|toml|yaml))`", page.read_text("utf-8")):
        assert [*ROOT.glob(path), *ROOT.glob(f"src/misstep/{path}")], path


@pytest.mark.parametrize("page", MANUAL, ids=lambda page: page.stem)
def test_a_page_opens_with_an_example(page):
    languages = "console" if page.stem in NEED_DATA else "sh|python"
    assert re.match(rf"# .*\n\n```({languages})\n", page.read_text("utf-8"))


def test_the_commands_that_cannot_run_here_use_flags_that_exist(cli):
    used = {
        (command, flag)
        for page in PAGES
        for _, code, _ in blocks(page)
        for command, rest in re.findall(r"^\$ misstep (\w+)(.*)", code, re.MULTILINE)
        for flag in re.findall(r"--[\w-]+", rest)
    }
    flags = {command: re.findall(r"--[\w-]+", cli(command, "--help").out) for command in dict(used)}
    assert ("score", "--references") in used
    assert [(command, flag) for command, flag in used if flag not in flags[command]] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for link in re.findall(r"\]\((?!http)([^)\s]+)\)", page.read_text("utf-8")):
        file, _, anchor = link.partition("#")
        target = page.parent / file if file else page
        assert target.exists(), link
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings], link


@pytest.mark.parametrize("contents", ["README.md", "docs/index.md"])
def test_the_contents_list_every_page(contents):
    listed = re.findall(r"([\w-]+\.md)\)", (ROOT / contents).read_text("utf-8"))
    assert {page.name for page in MANUAL} - {"index.md", *listed} == set()


def test_the_glossary_defines_the_heading_of_every_column(cli, write_module):
    for page in ("glossary", "needs"):
        run_shell(blocks(ROOT / "docs" / f"{page}.md")[0][1], cli)
    commands = ["compare run.db", "compare run.db --details", "compare capital.db --details", "score log.json"]
    printed = "".join(cli(*command.split()).out for command in commands)
    headings = " ".join(re.findall(r"^(.*)\n─+$", printed, re.MULTILINE))
    entries = re.findall(r"^\| ([^|]*) \|", (ROOT / "docs" / "glossary.md").read_text("utf-8"), re.MULTILINE)
    defined = set(re.findall(r"\w+", " ".join(entries).lower()))
    ordinary = {"calls", "failures", "frequent", "from", "in", "misses", "most", "moved", "successes", "whoever"}
    assert "lapse" in headings
    assert "needs found" in headings
    words = set(re.findall(r"\w+", headings.lower())) - defined - ordinary
    assert {word for word in words if word.removesuffix("s") not in defined} == set()


def test_the_changelog_and_the_citation_have_this_version():
    assert f"\n## {misstep.__version__}\n" in (ROOT / "CHANGELOG.md").read_text("utf-8")
    assert yaml.safe_load((ROOT / "CITATION.cff").read_text("utf-8"))["version"] == misstep.__version__


def test_the_public_names_are_those_in_the_manual():
    listed = set(re.findall(r"`misstep\.(\w+)`", (ROOT / "docs" / "api.md").read_text("utf-8")))
    typed = set(re.findall(r"import (\w+) as \1", Path(misstep.__file__).read_text("utf-8")))
    assert listed == typed == set(misstep.__all__)
    assert all(callable(getattr(misstep, name)) for name in listed)


@pytest.mark.parametrize(
    ("code", "allowed"),
    [
        ("import misstep.core.episode, misstep.envs.grid.generation.suites; misstep.LoopMonitor", {"misstep"}),
        ("import misstep.cli; misstep.cli.run_command(['run', '--help'])", None),
    ],
)
def test_libraries_are_imported_only_when_used(code, allowed):
    script = f"import sys; before = set(sys.modules); {code}; print(*set(sys.modules) - before, file=sys.stderr)"
    listed = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stderr
    packages = {name.partition(".")[0] for name in listed.split()} - sys.stdlib_module_names
    assert packages <= (allowed or packages - {"openai", "anthropic", "google", "pydantic_ai", "matplotlib", "numpy"})


def test_each_listed_command_has_help_and_a_mistyped_one_a_suggestion(cli):
    names = re.findall(r"^  (\w+) ", cli("--help").out, re.MULTILINE)
    assert names == list(misstep.cli._COMMANDS)
    assert all(f"Usage: misstep {name}" in cli(name, "--help").out for name in names)
    assert cli("--version").out.strip() == misstep.__version__
    assert (cli("rnu").code, "Did you mean 'run'?" in cli("rnu").err) == (2, True)
