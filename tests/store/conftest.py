"""Small run files of each kind. Their "mock" is a script behind a loopback server, not a language model."""

import shutil
import sys
from pathlib import Path

import pytest

import misstep
from tests.support.fake_models import solver
from tests.support.model_servers import ChatServer
from tests.support.run_files import (
    FIXTURES,
    WORLDS,
    episode_of_scenes,
    logged_episode,
    mock,
    write_lines,
    write_references,
)

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"


@pytest.fixture(scope="session")
def server():
    with ChatServer(solver) as running:
        yield running


@pytest.fixture(scope="session")
def originals(tmp_path_factory, server):
    folder = tmp_path_factory.mktemp("originals")
    for version in (1, 2):
        shutil.copy(FIXTURES / f"format-{version}.db", folder)
    misstep.score([episode_of_scenes(n) for n in (0, 1, 1)], out=folder / "scored.db")
    logs = [logged_episode("a"), logged_episode("b", refund=9), logged_episode("c", looks=False, progression=0.5)]
    references = write_references(folder / "tasks.jsonl", "abc")
    cut_off = '{"task_id": "d", "messages": [{"role'
    misstep.score(write_lines(folder / "mine.jsonl", [cut_off, *logs]), references=references, out=folder / "logs.db")
    with pytest.MonkeyPatch.context() as patch, ChatServer(lambda _: '{"action": "aisle 1"}') as shopper:
        patch.syspath_prepend(EXAMPLES)
        misstep.run(env="shop:Shop", agents="frontier", seeds=2, budget=0.2, **mock(shopper), out=folder / "shop.db")
        del sys.modules["shop"]
    misstep.run(**mock(server), **WORLDS, out=folder / "model.db")
    return folder


@pytest.fixture
def copy_of(originals, tmp_path):
    return lambda name, to=None: Path(shutil.copy(originals / f"{name}.db", tmp_path / f"{to or name}.db"))


@pytest.fixture(params=["format-1", "format-2", "shop", "scored", "logs"])
def any_run(request, copy_of):
    return copy_of(request.param)
