"""The latest code gives what the release gave, and finishes the runs that the release began."""

import gzip
import json
import shutil
from pathlib import Path

import pytest

import misstep
from tests.support import release
from tests.support.model_servers import ChatServer
from tests.support.run_files import episode_of_scenes
from tests.support.surface import surface

FOLDER = Path(__file__).resolve().parents[1] / "fixtures" / "release-1"
RECORDED = json.loads(gzip.decompress((FOLDER / "results.json.gz").read_bytes()))


def play(name, out):
    with ChatServer(release.mock) as server:
        function, arguments = release.runs(server.url)[name]
        return json.loads(json.dumps(release.results(function(out=out, **arguments), server)))


def assert_same_rows(now, before):
    """Every field of the release keeps its value and its type. Only the wording of a step's reason may change."""
    for kind in ("rows", "steps"):
        for new, old in zip(now[kind], before[kind], strict=True):
            if kind == "steps":
                new, old = (step | {"why": bool(step["why"].strip())} for step in (new, old))
            assert json.dumps({name: new[name] for name in old}) == json.dumps(old)


@pytest.fixture(autouse=True)
def own_code(monkeypatch):
    monkeypatch.syspath_prepend(FOLDER)


@pytest.mark.parametrize("name", RECORDED)
def test_rows_and_requests_are_those_of_the_release(name, tmp_path):
    now = play(name, tmp_path / "run.db")
    assert_same_rows(now, RECORDED[name])
    assert now["requests"] == RECORDED[name]["requests"]


@pytest.mark.parametrize("name", ["model", "probes", "own-agent"])
@pytest.mark.parametrize("version", [1, 2])
def test_a_run_that_a_release_began_is_finished_without_repeating_a_call(name, version, tmp_path):
    original = FOLDER.with_name(f"release-{version}") / f"half-{name}.db"
    half = misstep.Run(shutil.copy(original, tmp_path))
    assert half.format == version
    begun = [*half.rows(), *half.probe_rows()]
    assert 0 < len(begun) < len(RECORDED[name]["rows"])
    assert half.path.read_bytes() == original.read_bytes()
    now = play(name, half.path)
    assert_same_rows(now, RECORDED[name])
    assert now["requests"] == RECORDED[name]["requests"][sum(row["calls"] or 0 for row in begun) :]


def test_a_run_of_scenes_that_the_release_began_is_finished_without_repeating_a_call(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(folder := FOLDER.with_name("release-2"))
    half = misstep.Run(shutil.copy(folder / "half-scenes.db", tmp_path))
    assert sorted(row["calls"] for row in half.rows()) == [0, 2, 6]
    with ChatServer(lambda _: '{"action": "on"}') as server:
        whole = misstep.run(env="own_env:Corridor", models="mock", base_url=server.url, seeds=3, out=half.path)
    assert ([row["calls"] for row in whole.rows()], server.answered) == ([6, 6, 6], 10)


def test_episodes_that_the_release_scored_are_known_again(tmp_path):
    run = misstep.Run(shutil.copy(FOLDER.with_name("release-2") / "scored.db", tmp_path))
    before = list(run.rows())
    misstep.score([episode_of_scenes(n) for n in (0, 1, 1)], out=run.path)
    assert (list(run.rows()), len(before)) == (before, 3)
    with pytest.raises(misstep.InputError, match="already holds episodes of 'mine'"):
        misstep.score([episode_of_scenes(2)], out=run.path)


def test_a_file_whose_worlds_have_settings_named_like_later_row_fields_opens_and_resumes(tmp_path):
    original = FOLDER.with_name("release-2") / "settings.db"
    before = [json.loads(line) for line in original.with_suffix(".rows.jsonl").read_text().splitlines()]
    run = misstep.Run(shutil.copy(original, tmp_path))
    worlds = list(run.worlds())
    names = worlds[0].setting.keys()
    assert {"refused_commands", "losing_move", "diverged_at", "new_places"} <= names
    for new, old in zip(rows := list(run.rows()), before, strict=True):
        assert {name: new[name] for name in old.keys() - names} == {name: old[name] for name in old.keys() - names}
        assert [name for name in names if new.get(f"env_{name}", new.get(name)) != "mine"] == []
        assert new["refused_commands"] != "mine"
    resumed = misstep.run(agents="noisy:explore=0.5", worlds=worlds, out=run.path, progress=False)
    assert (resumed.new, list(resumed.rows())) == (0, rows)


def test_all_that_the_release_offered_to_programs_is_still_there():
    before, now = json.loads((FOLDER / "surface.json").read_text()), surface()
    for name, arguments in before["arguments"].items():
        assert {key: now["arguments"][name].get(key) for key in arguments} == arguments, name
        added = now["arguments"][name].keys() - arguments.keys()
        assert not [key for key in added if "_empty" in now["arguments"][name][key][1]], name
    for kind in ("members", "flags"):
        missing = {name: set(offered) - set(now[kind][name]) for name, offered in before[kind].items()}
        assert {name: gone for name, gone in missing.items() if gone} == {}
