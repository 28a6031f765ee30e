"""The manual's examples run, its links lead somewhere, and its list of public names is whole."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

import misstep
import misstep.cli
from tests.support.fake_models import erratic
from tests.support.model_servers import ChatServer

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.mark.parametrize("page", ["needs", "running", "agents", "metric", "studies", "environments"])
def test_examples_run(page, cli, write_module):
    text = (ROOT / "docs" / f"{page}.md").read_text("utf-8")
    blocks = re.findall(r"^```(sh|python|yaml)\n(.*?)^```", text, re.DOTALL | re.MULTILINE)
    assert blocks
    for language, code in blocks:
        if module := re.match(r"# (\w+)\.py", code):
            write_module(module[1], code)
        elif language == "python":
            exec(code, {})
        elif language == "yaml":
            Path("study.yaml").write_text(code)
            assert cli("run", "--study", "study.yaml", "--limit", 1, "--dry-run").code == 0
        else:
            for line in code.splitlines():
                command, _, target = line.partition(" > ")
                program, *arguments = shlex.split(command)
                code, out, err = cli(*arguments) if program == "misstep" else (0, *arguments, "")
                assert code == 0, err
                if target:
                    Path(target).write_text(out)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for link in re.findall(r"\]\((?!http)([^)\s]+)\)", page.read_text("utf-8")):
        file, _, anchor = link.partition("#")
        target = page.parent / file if file else page
        assert target.exists(), link
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings], link


def test_the_readme_lists_every_page():
    assert {f"docs/{page.name}" for page in PAGES[1:]} <= set(
        re.findall(r"docs/[\w-]+\.md", PAGES[0].read_text("utf-8"))
    )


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


def test_the_tutorial_leads_to_its_figure(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text = (ROOT / "docs" / "tutorial.md").read_text("utf-8")
    with ChatServer(erratic, keep=False) as server:
        flags = re.search(r'RUN="(.*?)"', text, re.DOTALL)[1].replace("http://127.0.0.1:8080/v1", server.url)
        for command in re.findall(r"^misstep (?!demo)(.*)", text, re.MULTILINE):
            assert cli(*command.replace("$RUN", flags).split()).code == 0
    assert Path(re.search(r"`(figures/\S+)`", text)[1]).stat().st_size
