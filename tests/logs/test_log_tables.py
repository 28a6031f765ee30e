"""Steps in CSV, and outcomes that are kept apart."""

import json

import pytest

from misstep.api.scoring import trace
from misstep.errors import InputError
from tests.support import logs
from tests.support.logs import CYCLE, PAGING, save

ROWS = [("007", step, "look", "ab"[step % 2], f"Café {'ab'[step % 2] * 9}", "FALSE") for step in range(6)]
ROWS += [("NO", step, "look", page, f"Café {page * 9}", "TRUE") for step, page in enumerate("abc")]
HEADER = ("episode", "step", "tool", "arguments", "result", "success")
EXPECTED = [("007", "..ooo!", False), ("NO", "...", True)]


def table(rows=ROWS, header=HEADER, between=","):
    return "".join(between.join(map(str, row)) + "\n" for row in (header, *rows))


def found(tmp_path, text, encoding="utf-8"):
    (tmp_path / "log.csv").write_bytes(text.encode(encoding))
    return sorted((row["id"], row["timeline"], row["success"]) for row in trace(tmp_path / "log.csv", strict=True))


@pytest.mark.parametrize(
    "text",
    [
        table(),
        "sep=;\n" + table(between=";").replace("\n", "\r\n"),
        table(between="\t"),
        table(between=", "),
        "Agent steps,,\n\n" + table() + ",,,,,\nTotal,9,,,,\n",
        table(header=("Session ID", "Step", "toolName", "Tool Input", "Tool-Output", "Resolved")),
        table(header=("id", "step", "action", "input", "response", "reward")),
        table(ROWS[::-1]),
        table(sorted(ROWS, key=lambda row: row[1])),
        table(ROWS[:6]) + table(ROWS[6:]),
        table([row if row[1] == 0 else ("", *row[1:-1]) for row in ROWS]),
    ],
    ids=range(11),
)
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_tables_as_people_save_them(text, encoding, tmp_path):
    assert found(tmp_path, text, encoding) == EXPECTED


@pytest.mark.parametrize(
    ("cell", "tokens"), [("1200.0", 1200), ("1,200", 1200), ("1.200", 1200), ("1 200", 1200), ("2.000", None)]
)
def test_tokens_as_a_spreadsheet_shows_them(cell, tokens, tmp_path):
    (tmp_path / "log").write_text(f"action;result;tokens\nlook;a door;{cell}\n")
    assert trace(tmp_path / "log")[0]["tokens"] == tokens


def test_an_id_for_each_row_and_a_success_for_each_call(tmp_path):
    rows = [(index, f"try {way}", "nope" if index else "a list", index == 0) for index, way in enumerate("abcde")]
    assert found(tmp_path, table(rows, ("id", "action", "result", "success")))[0][1:] == ("....!", None)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (table() + "NO,3,look,a,soup, salad,TRUE\n", "line 11: 7 cells under 6 names"),
        (table() + 'NO,3,look,a,"soup\n', "line 11: the table is cut off"),
        (table(header=(*HEADER[:4], "screen", "success")), "'screen' .* was not understood"),
        (table(header=(*HEADER[:5], "result")), "two columns are named 'result'"),
        (table([row[1:] for row in ROWS], HEADER[1:]), "line 8: the step numbers start again"),
        ("type,tool,result\n" + "tool_call,next,\ntool_result,next,a page\n" * 5, "rows of their own"),
        ("who,what\nuser,hello\n", "needs the columns 'action' and 'observation'. It has the fields who, what"),
        (table() + "no,3,look,a,soup,TRUE\n", "line 11: the ids 'NO' and 'no' may name one episode"),
        (table() + "7,3,look,a,soup,TRUE\n", "line 11: the ids '007' and '7' may name one episode"),
    ],
    ids=range(9),
)
def test_a_table_that_cannot_be_trusted(text, message, tmp_path):
    with pytest.raises(InputError, match=message):
        found(tmp_path, text)


@pytest.fixture
def folder(tmp_path):
    save(tmp_path / "logs" / "a.jsonl", logs.plain(CYCLE, "007", success=True) + logs.plain(PAGING, 8))
    save(tmp_path / "logs" / "b" / "django-11.traj", logs.swe_agent(PAGING))
    return tmp_path / "logs"


@pytest.mark.parametrize(
    "text",
    [
        "id,success\n007,no\n8,TRUE\ndjango-11,1\n",
        "Results\nInstance ID;Reward\n007;0,5\n8;1,0\nb;1\nother;\nlost;NaN\n",
        '{"id": "007", "success": false}\n{"id": 8.0, "reward": 1}\n{"instance_id": "django-11", "resolved": true}\n',
        '{"007": 0, "8": "pass", "django-11.traj": {"resolved": true}}',
        '{"total_instances": 3, "resolved_ids": ["8", "django-11"], "unresolved_ids": ["007"]}',
    ],
    ids=range(5),
)
def test_outcomes_are_joined(text, folder, cli, caplog):
    (folder / "outcomes.json").write_text(text)
    assert [row["success"] for row in trace(folder, outcomes=folder / "outcomes.json")] == [False, True, True]
    assert not caplog.records
    table = cli("trace", folder, "--outcomes", folder / "outcomes.json", "--calibrate", "--json").out.splitlines()
    assert [(line["caught"], line["successful"]) for line in map(json.loads, table) if line["in_use"]] == [(1, 2)]


def test_episodes_without_an_outcome_are_counted(folder, tmp_path, caplog):
    rows = trace(folder, outcomes=save(tmp_path / "outcomes", [{"8": True}]))
    assert [row["success"] for row in rows] == [True, True, None]
    assert "no outcome for 2 episodes, such as '007'" in caplog.text


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id,success\n7,1\n", "no outcome matches an episode. It has ids such as '7', and the logs such as '007'"),
        ("id,success\n8,1\n8,0\n", "line 3: '8' has both succeeded and failed"),
        ("id,success\n8,maybe\n", "line 2: 'maybe' is no outcome"),
        ("name,grade\n8,1\n", "name its columns 'id' and 'success'"),
        ("[1, 2]", "not an object"),
        ("", "holds no outcome"),
    ],
)
def test_bad_outcomes(text, message, folder, tmp_path):
    (tmp_path / "outcomes").write_text(text)
    with pytest.raises(InputError, match=message):
        trace(folder, outcomes=tmp_path / "outcomes")
