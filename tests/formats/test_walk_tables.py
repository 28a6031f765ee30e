"""Walks in CSV, and files that are given where another kind is wanted."""

import csv
import gzip
import json
import zipfile
from pathlib import Path

import pytest

import misstep
from tests.support.run_files import FIXTURES, WORLDS, episode_of_scenes

EXAMPLES = Path(__file__).resolve().parents[2] / "examples" / "worlds"
KITCHEN = EXAMPLES / "kitchen.yaml"
PLAIN = "world_id,moves,policy\nkitchen,UURX,mine\nkitchen,DLL,other\n"


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def scored(content):
    Path("walks.csv").write_bytes(content.encode() if isinstance(content, str) else content)
    return misstep.score("walks.csv", KITCHEN)


@pytest.mark.parametrize(
    "content",
    [
        PLAIN,
        PLAIN.replace(",", ";").replace("\n", "\r\n").encode("utf-8-sig"),
        PLAIN.replace(",", "\t").encode("utf-16"),
        gzip.compress(PLAIN.encode(), mtime=0),
        'My walks,,\n,,\nWorld ID, Moves, Policy\nkitchen,"up, up, right, x",mine\n,,\nkitchen, dll ,other',
        """,world_id,moves,policy\n0,kitchen,"['up', 'U', 'R', None]",mine\n1,kitchen,"[""D"",""L"",""L""]",other""",
        "world_id,moves,policy,world_hash\nkitchen,UURX,mine,1.23457E+15\nkitchen,DLL,other,",
    ],
)
def test_a_table_scores_as_its_json_does(content):
    walks = [{"world_id": "kitchen", "moves": m, "policy": p} for m, p in (("UURX", "mine"), ("DLL", "other"))]
    assert scored(content) == misstep.score(walks, KITCHEN)


def test_cells_become_what_they_plainly_are():
    header = "world_id;moves;agent;version;code;trial;done;note;cost;calls;temperature"
    (row,) = scored(f"{header}\nkitchen;U;4;1.10;007;3;TRUE;'=sum;0,0019;3.0;NA")
    assert [row[name] for name in header.split(";")[2:]] == ["4", "1.10", "007", 3, True, "=sum", 0.0019, 3, None]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("world_id,moves\nkitchen,U\nkitchen", "line 3: the walk needs moves"),
        ("world_id,moves\nkitchen,up,left", "line 2: 3 cells under 2 names"),
        ("world_id;moves;cost\nkitchen;U;1,884", "line 2: cost must be a number in plain digits, not '1,884'"),
        ("world_id,moves\nkitchen,['up'", "line 2: moves must be a whole list"),
        ("world,path\nkitchen,U", "needs a header with the columns world_id and moves"),
    ],
)
def test_what_is_unclear_is_refused(content, message):
    with pytest.raises(misstep.InputError, match=message):
        scored(content)


@pytest.mark.parametrize("places", [False, True])
def test_an_export_scores_the_same_as_csv_as_json_and_from_a_data_frame(places):
    worlds, run = WORLDS, misstep.Run(FIXTURES / "format-2.db")
    if places:
        worlds = {"worlds": EXAMPLES / "shop.yaml"}
        run = misstep.run(agents=["random", "frontier"], label=["=a", "007"], **worlds, out="run.db")
    for name in ("rows.jsonl", "rows.csv"):
        misstep.export(run, name)
    run.frame().to_csv("frame.csv")
    expected = misstep.score("rows.jsonl", **worlds)
    assert misstep.score("rows.csv", **worlds) == misstep.score("frame.csv", **worlds) == expected


def test_scenes_can_stand_in_a_cell():
    episode = episode_of_scenes(1)
    with Path("scenes.csv").open("w", newline="") as file:
        csv.writer(file).writerows([episode, (episode | {"scenes": json.dumps(episode["scenes"])}).values()])
    assert misstep.score("scenes.csv") == misstep.score([episode])


@pytest.mark.parametrize("spelling", ["cellar ", "Cellar", "\u00a0cellar"])
def test_a_name_that_is_spelled_in_two_ways_is_refused(caplog, spelling):
    misstep.score([episode := episode_of_scenes(1)])
    assert not caplog.text
    episode["scenes"][1]["place"] = spelling
    with pytest.raises(misstep.InputError) as refusal:
        misstep.score([episode])
    assert f"'cellar' is also spelt {spelling!r}" in str(refusal.value)


def test_a_file_of_the_wrong_kind_is_refused_by_name(cli):
    Path("walks.csv").write_text(PLAIN)
    Path("scenes.jsonl").write_text(json.dumps(episode_of_scenes(0)))
    Path("study.yaml").write_text("agents: [random]\nworlds: {suite: paper}\n")
    Path("log.jsonl").write_text('{"role": "user", "content": "Hello."}\n')
    Path("page.html").write_text("<!doctype html>\n<p>Results")
    misstep.export(FIXTURES / "format-2.db", "rows.csv")
    with zipfile.ZipFile("sheet.xlsx", "w") as book:
        book.writestr("xl/workbook.xml", "<workbook/>")
    kinds = {
        FIXTURES / "format-2.db": "a run file",
        KITCHEN: "a file of worlds",
        EXAMPLES / "shop.yaml": "a file of worlds",
        "walks.csv": "a file of walks",
        "scenes.jsonl": "a file of walks",
        "study.yaml": "a study",
        "log.jsonl": "an agent's log",
        "page.html": "an HTML page",
        "rows.csv": "a run's exported rows",
        "sheet.xlsx": "a zip archive",
    }
    commands = {
        ("show",): ["a run file"],
        ("worlds", "--worlds"): ["a file of worlds"],
        ("score", "--suite", "paper"): ["a file of walks", "a run's exported rows"],
        ("run", "--dry-run", "--study"): ["a study"],
    }
    for command, wanted in commands.items():
        for file, kind in kinds.items():
            if kind not in wanted:
                code, _, err = cli(*command, file)
                first = err.splitlines()[0]
                assert (code, Path(file).name in first) == (2, True), (command, err)
                assert kind in first or kind not in ("a run file", "a zip archive"), (command, err)


@pytest.mark.parametrize(("suffix", "start"), [("gz", b"\x1f\x8b"), ("zst", b"(\xb5/\xfd"), ("XZ", b"\xfd7zXZ")])
def test_what_is_written_is_compressed_as_its_name_says(cli, suffix, start):
    misstep.export(FIXTURES / "format-2.db", rows := Path(f"rows.csv.{suffix}"))
    cli("worlds", "--worlds", FIXTURES / "format-2.worlds.jsonl", "--out", worlds := Path(f"worlds.yaml.{suffix}"))
    assert rows.read_bytes().startswith(start)
    assert worlds.read_bytes().startswith(start)
    assert len(misstep.score(rows, worlds)) == len(list(misstep.Run(FIXTURES / "format-2.db").rows()))
