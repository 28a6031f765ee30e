"""An agent's identity covers the data that it plays by, wherever its code lives."""

import subprocess
import sys
from pathlib import Path

import pytest

import misstep

ONE_WORLD = {"suite": "paper", "limit": 1, "out": "run.db", "progress": False}
SCRIPT = """
import misstep

WAY = "up"

class Mine:
    def move(self, history):
        return WAY

if __name__ == "__main__":
    WAY = {way!r}
    try:
        print(next(misstep.run(agents=Mine, suite="paper", limit=1, workers=2, out="run.db").rows())["moves"][:3])
    except misstep.InputError as error:
        print(error)
"""


@pytest.fixture(autouse=True)
def scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def typed(setup, move):
    cell = {"__name__": "__main__"}
    exec(f"{setup}\nclass Mine:\n    def move(self, history):\n        return {move}", cell)
    return cell["Mine"]


@pytest.mark.parametrize(
    ("setup", "move"),
    [
        ("CONFIG = {'ways': ['WAY']}", "CONFIG['ways'][0]"),
        ("WAYS = {'WAY'}", "min(WAYS)"),
        ("import argparse; args = argparse.Namespace(way='WAY')", "args.way"),
        ("import numpy; ways = numpy.array(['WAY'])", "str(ways[0])"),
        ("import functools; way = functools.partial(str, 'WAY')", "way()"),
        ("import functools; way = functools.cache(lambda: 'WAY')", "way()"),
        ("class Policy: pass\npolicy = Policy(); policy.way = 'WAY'; policy.itself = policy", "policy.way"),
    ],
)
def test_changed_data_in_a_notebook_never_resumes_into_old_numbers(setup, move):
    assert misstep.run(agents=typed(setup.replace("'WAY'", "'U'"), move), **ONE_WORLD).new == 1
    assert misstep.run(agents=typed(setup.replace("'WAY'", "'U'"), move), **ONE_WORLD).new == 0
    with pytest.raises(misstep.InputError, match="source_hash"):
        misstep.run(agents=typed(setup.replace("'WAY'", "'D'"), move), **ONE_WORLD)


def test_a_log_that_playing_fills_does_not_block_resuming():
    agent = typed("LOG = []", "LOG.append(len(history)) or 'up'")
    assert [misstep.run(agents=agent, **ONE_WORLD).new for _ in range(2)] == [1, 0]


@pytest.mark.parametrize("maker", ["as_class", "as_function"])
def test_a_closures_values_are_part_of_the_identity(write_module, maker):
    source = """
        def as_class(way):
            class Mine:
                def move(self, history):
                    return way
            return Mine

        def as_function(way):
            return lambda: as_class(way)()
    """
    write_module("makers", source)
    sys.path.append(str(Path.cwd()))
    make = getattr(__import__("makers"), maker)
    assert [misstep.run(agents=make("up"), **ONE_WORLD).new for _ in range(2)] == [1, 0]
    with pytest.raises(misstep.InputError, match="source_hash"):
        misstep.run(agents=make("down"), **ONE_WORLD)


@pytest.mark.parametrize(("way", "printed"), [("up", "UUU"), ("down", "under its __main__ guard")])
@pytest.mark.slow
def test_a_worker_never_plays_a_scripts_agent_with_other_values(tmp_path, way, printed):
    (tmp_path / "script.py").write_text(SCRIPT.format(way=way))
    assert printed in subprocess.run([sys.executable, "script.py"], capture_output=True, text=True, check=True).stdout


def test_a_notebooks_agent_is_not_sent_to_workers(monkeypatch):
    monkeypatch.delattr(sys.modules["__main__"], "__file__", raising=False)
    with pytest.raises(misstep.InputError, match="from a notebook"):
        misstep.run(agents=typed("", "'up'"), workers=2, **ONE_WORLD)


def test_a_module_edited_between_its_import_and_its_first_run_is_refused(write_module):
    source = "class Mine:\n    def move(self, history): return 'up'"
    write_module("mine", source)
    sys.path.append(str(Path.cwd()))
    agent = __import__("mine").Mine
    Path("mine.py").write_text(source.replace("up", "down"))
    with pytest.raises(misstep.InputError, match="changed after it was imported"):
        misstep.run(agents=agent, **ONE_WORLD)


def test_a_default_of_nan_resumes():
    cell = {"__name__": "__main__"}
    exec("class Mine:\n    def __init__(self, cap=float('nan')): pass\n    def move(self, history): return 'up'", cell)
    assert [misstep.run(agents=cell["Mine"], **ONE_WORLD).new for _ in range(2)] == [1, 0]
