"""Logs as people really save them, broken ones, and large ones."""

import gzip
import json
import tracemalloc

import pytest
from hypothesis import given
from hypothesis import strategies as st

from misstep import limits
from misstep.api.scoring import trace
from misstep.core.logged_episode import LoggedEpisode
from misstep.errors import InputError
from misstep.io.json_stream import BadRecord, Record, records
from misstep.logs.scan import Scan
from tests.support import logs
from tests.support.logs import CYCLE, PAGING, WRITERS, json_lines, save

SAVED = {
    "byte-order mark": lambda items: json_lines(items).encode("utf-8-sig"),
    "utf-16": lambda items: json_lines(items).encode("utf-16"),
    "crlf": lambda items: json_lines(items).replace("\n", "\r\n").encode(),
    "blank lines and spaces": lambda items: ("\n \n" + json_lines(items).replace("\n", " \t\n\n")).encode(),
    "no last newline": lambda items: json_lines(items).rstrip().encode(),
    "gzip": lambda items: gzip.compress(json_lines(items).encode()),
    "array on one line": lambda items: json.dumps(items).encode(),
    "indented array": lambda items: json.dumps(items, indent=2).encode(),
    "array without indentation": lambda items: json.dumps(items, indent=0).encode(),
    "array with an item a line": lambda items: ("[" + ",\n".join(map(json.dumps, items)) + "]").encode(),
    "indented one after another": lambda items: "\n".join(json.dumps(item, indent=1) for item in items).encode(),
    "sorted keys": lambda items: "\n".join(json.dumps(item, sort_keys=True) for item in items).encode(),
}
THREE = [*logs.plain(CYCLE, "NO"), *logs.plain(PAGING, "007"), *logs.plain(CYCLE, "1e3")]


def ids(path):
    return [row["id"] for row in trace(path)]


@pytest.mark.parametrize("way", SAVED)
def test_every_way_of_saving_gives_the_same_rows(way, tmp_path, caplog):
    for items in [THREE, *(write(CYCLE) for write, *_ in WRITERS.values())]:
        path = save(tmp_path / "log", items)
        expected = trace(path)
        path.write_bytes(SAVED[way](items))
        assert trace(path) == expected
    assert not caplog.records


def test_a_list_of_messages_on_each_line(tmp_path):
    path = save(tmp_path / "log", [logs.openai(CYCLE), logs.anthropic(PAGING)])
    assert [(row["id"], row["looping"]) for row in trace(path)] == [(str(path), True), (f"{path}#2", False)]


@pytest.mark.parametrize("line", [0, 1, 3])
@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        ('{"id": "x", "steps": [{"act', "cut off"),
        ("[INFO] starting", "not valid JSON"),
        ("42", "not a record"),
        ('{"id": "x", "steps": 3}', "'steps' is not a list"),
        ('{"id": "x", "steps": [{"action": "a"}, {"acton": "b"}]}', "item 2 of 'steps' has no 'action'"),
        ('{"messages": [1]}', "item 1 of 'messages' is not an object"),
        ('{"a":' * 300 + "1" + "}" * 300, "nested deeper"),
        ('{"a":' * 5000 + "1" + "}" * 5000, "nested deeper"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_line_is_reported_and_loses_nothing_else(line, bad, cause, tmp_path, caplog):
    lines = json_lines(THREE).splitlines()
    lines.insert(line, bad)
    (tmp_path / "log").write_text("\n".join(lines) + "\n", encoding="utf-8")
    assert ids(tmp_path / "log") == ["NO", "007", "1e3"]
    [warning] = caplog.messages
    assert f"log, line {line + 1}: " in warning
    assert cause in warning


def test_a_bad_item_of_an_indented_array(tmp_path, caplog):
    text = "\n\n" + json.dumps(THREE, indent=2).replace("[\n", "[\n\n", 1).replace('"007"', "007")
    (tmp_path / "log").write_text(text)
    assert ids(tmp_path / "log") == ["NO", "1e3"]
    [warning] = caplog.messages
    assert f"line {text[: text.index('007')].count(chr(10)) + 1}: not valid JSON" in warning


@pytest.mark.parametrize("way", ["no last newline", "array on one line", "indented array"])
@pytest.mark.parametrize("lost", [9, 17, 40, 41, 60])
def test_a_half_written_episode_is_named_and_loses_no_other(way, lost, tmp_path, caplog):
    (tmp_path / "log").write_bytes(SAVED[way](THREE)[:-lost])
    assert ids(tmp_path / "log") == ["NO", "007"]
    assert ["cut off" in message for message in caplog.messages] == [True]


def test_a_half_written_event_is_ordinary(tmp_path, caplog):
    (tmp_path / "log").write_text(json_lines(logs.claude_code(PAGING)) + '{"type": "assist')
    assert trace(tmp_path / "log", strict=True)[0]["steps"] == 10
    assert all(record.levelname == "INFO" for record in caplog.records)


RUSSIAN = [{"action": f"открыть {word}", "observation": word} for word in ("дом", "сад", "лес", "луг", "мир", "юг")]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.jsonl", json.dumps({"steps": RUSSIAN}, ensure_ascii=False) + "\n"),
        ("a.json", json.dumps({"steps": RUSSIAN}, ensure_ascii=False, indent=1)),
        ("a.csv", "action,observation\n" + "".join("{action},{observation}\n".format(**step) for step in RUSSIAN)),
        ("a.txt", "".join("> {action}\n{observation}\n".format(**step) for step in RUSSIAN)),
    ],
    ids=range(4),
)
def test_another_encoding_is_refused_and_never_loses_its_letters(name, text, tmp_path):
    (tmp_path / name).write_bytes(text.encode())
    assert trace(tmp_path / name)[0]["timeline"] == "......"
    (tmp_path / name).write_bytes(text.encode("cp1251"))
    with pytest.raises(InputError, match="not UTF-8"):
        trace(tmp_path / name)


def test_a_line_in_another_encoding_costs_only_its_episode(cli, tmp_path):
    (tmp_path / "log").write_bytes(json_lines(THREE[:1]).encode("cp1252") + json_lines(THREE[1:]).encode())
    result = cli("trace", tmp_path / "log", "--json")
    assert (result.code, len(result.out.splitlines())) == (2, 2)
    assert "line 1: this is not UTF-8" in result.err


@pytest.mark.parametrize("content", [b"", b"[]", b"a,b\n1,2\n", b'{"name": "x"}', b"x\n" * 9999])
def test_an_unknown_format_lists_the_formats(content, tmp_path, caplog):
    (tmp_path / "log").write_bytes(content)
    with pytest.raises(InputError, match="These formats are read") as error:
        trace(tmp_path / "log")
    for name in ("plain", "OpenAI", "Anthropic", "tau-bench", "ATIF", "OpenTelemetry", "Codex", "OpenHands"):
        assert name in str(error.value)
    assert not caplog.records


def test_a_folder_is_read_in_order_without_its_other_files(tmp_path, caplog):
    save(tmp_path / "b" / "z.jsonl", logs.plain(CYCLE, "second"))
    save(tmp_path / "a.JSON", logs.plain(CYCLE, "first"))
    save(tmp_path / ".cache" / "old.jsonl", logs.plain(CYCLE, "hidden"))
    save(tmp_path / "config.json", [{"model": "m"}])
    (tmp_path / "notes.md").write_text("# Notes")
    assert ids(tmp_path) == ["first", "second"]
    assert ["config.json" in message for message in caplog.messages] == [True]


def test_limits(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_LINE_CHARS", 200)
    with pytest.raises(InputError, match="line 1: longer than the limit"):
        trace(save(tmp_path / "log", THREE))
    monkeypatch.setattr(limits, "MAX_DOCUMENT_CHARS", 1000)
    (tmp_path / "log").write_text(json.dumps(logs.plain(PAGING * 100)[0], indent=1))
    with pytest.raises(InputError, match="larger than the limit"):
        trace(tmp_path / "log")


@pytest.mark.parametrize("indent", [None, 1])
def test_memory_does_not_grow_with_the_episodes(indent):
    def peak(episodes):
        text = json.dumps(logs.plain([("get", {}, "x" * 2000)])[0], indent=indent) + ("," if indent else "") + "\n"
        lines = (line for part in ["[\n"] * bool(indent) + [text] * episodes for line in part.splitlines(True))
        tracemalloc.start()
        rows = sum(isinstance(one, LoggedEpisode) for one in Scan("log").episodes(records(lines)))
        size = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert rows == episodes
        return size

    peak(1)  # the readers are imported on first use
    assert peak(600) < 2 * peak(60)


@given(st.lists(st.sampled_from([*'[]{}",: \n\\1', '"a"', '{"a": 1}', "\n  ", "\n{", "nul", "\ufeff"])).map("".join))
def test_any_text_splits_into_records_with_their_lines(text):
    lines = text.splitlines(keepends=True)
    for record in records(iter(lines)):
        assert isinstance(record, Record | BadRecord)
        assert 1 <= record.line <= len(lines) + 1


@given(
    st.lists(st.dictionaries(st.text(), st.lists(st.text(), max_size=2), max_size=2), max_size=3),
    st.sampled_from([None, 0, 2]),
)
def test_an_array_gives_its_items(items, indent):
    lines = json.dumps(items, indent=indent).splitlines(keepends=True)
    assert [record.value for record in records(iter(lines))] == items
