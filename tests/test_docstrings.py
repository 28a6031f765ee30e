"""Each public function and class documents its arguments and its result, and has an example that runs."""

import doctest
import inspect
import json
import pkgutil
import re
import shlex
import shutil
import typing
from pathlib import Path

import gymnasium
import pytest

import misstep
import misstep.cli
from misstep.api.settings import ResourceSettings, RunSettings
from misstep.runs.arguments import study_with_arguments

EXAMPLES = Path(__file__).resolve().parents[1] / "examples"
INTEGRATIONS = ["gym:GridEnv", "gym:TextEnv", "minigrid:VerdictWrapper", "inspect:grid"]
INTEGRATIONS += ["training:TrainingEnv", "training:episode_reward"]
PUBLIC = {name: getattr(misstep, name) for name in misstep.__all__}
PUBLIC |= {name.partition(":")[2]: pkgutil.resolve_name(f"misstep.integrations.{name}") for name in INTEGRATIONS}
PUBLIC["LoopGuard"] = pkgutil.resolve_name("misstep.loops.guard:LoopGuard")


def docstring(name):
    return inspect.cleandoc(PUBLIC[name].__doc__ or "")


def examples(name):
    return doctest.DocTestParser().get_examples(docstring(name))


def entries(name, *headings):
    """The names that are described under these headings, each in an entry of its own."""
    sections = re.findall(rf"(?ms)^(?:{'|'.join(headings)})\n-+\n(.*?)(?=^[A-Z][\w ]+\n-+$|\Z)", docstring(name))
    return set(re.findall(r"(?m)^\**(\w+)(?: :.*)?\n    \S", "".join(sections)))


def arguments(name):
    """What a caller passes. A class that only misstep creates describes its attributes instead."""
    one = PUBLIC[name]
    takes_none = inspect.isclass(one) and (issubclass(one, Exception | list) or typing.Protocol in one.__bases__)
    if takes_none or (inspect.isclass(one) and entries(name, "Attributes") and not entries(name, "Parameters")):
        return set()
    return {key for key in inspect.signature(one).parameters if not key.startswith("_")}


@pytest.mark.parametrize("name", PUBLIC)
def test_the_arguments_and_the_result_are_documented_with_an_example(name):
    assert arguments(name) - entries(name, "Parameters", "Attributes") == set()
    if inspect.isfunction(PUBLIC[name]) and inspect.signature(PUBLIC[name]).return_annotation not in (None, "None"):
        assert "\nReturns\n-------\n" in docstring(name)
    assert examples(name)


@pytest.fixture(scope="module")
def users_files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("files")
    for name, agent in {"a": "frontier", "b": "random"}.items():
        misstep.run(agents=agent, suite="paper", out=folder / f"{name}.db", progress=False)
    misstep.merge([folder / "a.db", folder / "b.db"], folder / "run.db")
    scenes = [{"place": "hall", "exits": {"north": None}}, {"action": "north", "place": "yard", "achieved": ["out"]}]
    (folder / "episodes.jsonl").write_text(json.dumps({"goal": "out", "scenes": scenes}))
    (folder / "logs").mkdir()
    steps = [{"action": "make", "observation": "Error: no rule"}] * 5
    (folder / "logs" / "a.jsonl").write_text(json.dumps({"id": "a", "steps": steps}))
    (folder / "outcomes.csv").write_text("id,success\na,false\n")
    return folder


# The demo is slow, and has tests of its own.
@pytest.mark.parametrize("name", [name for name in PUBLIC if examples(name) and name != "demo"])
def test_an_example_runs_and_gives_what_it_shows(name, users_files, write_module, tmp_path):
    shutil.copytree(users_files, tmp_path, dirs_exist_ok=True)
    write_module("shop", (EXAMPLES / "shop.py").read_text("utf-8"))
    beside_it = {key: one for key, one in PUBLIC.items() if one.__module__ == PUBLIC[name].__module__}
    names = {"misstep": misstep, "gymnasium": gymnasium, **beside_it}
    test, report = doctest.DocTest(examples(name), names, name, None, None, None), []
    for example in test.examples:
        if not example.want:  # it only has to run
            example.want, example.options = "...", {doctest.ELLIPSIS: True}
    assert not doctest.DocTestRunner(verbose=False).run(test, out=report.append).failed, "".join(report)


@pytest.mark.parametrize("command", misstep.cli._COMMANDS)
def test_the_help_opens_with_examples_of_real_flags_and_describes_each_flag(command, cli):
    opening, _, rest = cli(command, "--help").out.partition("\n\n")
    heading, *lines = opening.splitlines()
    assert heading == "Examples:"
    assert lines
    for words in map(shlex.split, lines):
        assert words[:2] == ["misstep", command]
        assert {word for word in words if word.startswith("--")} <= set(re.findall(r"--[a-z-]+", rest))
    assert re.findall(r"(?m)^│ [* ]{0,3}(--\S+(?: [A-Z.]+)?|[A-Z]+) +(?:\[\w+.*\] *)?│$", rest) == []


def test_the_common_flags_of_run_come_first(cli):
    flags = re.findall(r"(?m)^│ (--[a-z-]+)", cli("run", "--help").out)
    assert {"--agent", "--model", "--suite", "--env", "--out", "--dry-run", "--max-cost"} <= set(flags[:12])


def test_the_typed_keywords_of_run_are_its_settings_and_cover_its_flags(cli):
    study_with_arguments(None, dict.fromkeys(RunSettings.__annotations__.keys() - ResourceSettings.__annotations__))
    flags = {flag.replace("-", "_") for flag in re.findall(r"(?m)^│ --([a-z-]+)", cli("run", "--help").out)}
    spelled_otherwise = {"agent", "model", "agent_model", "set", "world", "dry_run", "show_prompts"}
    assert flags - {*RunSettings.__annotations__, *inspect.signature(misstep.run).parameters} == spelled_otherwise


@pytest.mark.parametrize("name", ["run", "estimate", "probe", "estimate_probes", "worlds", "score"])
def test_a_mistyped_keyword_gets_a_suggestion(name, tmp_path):
    with pytest.raises(misstep.InputError, match=r"unknown setting 'sead'\. Did you mean 'seeds?'"):
        getattr(misstep, name)(*["walks.jsonl"] * (name == "score"), out=tmp_path / "out.jsonl", sead=1)
