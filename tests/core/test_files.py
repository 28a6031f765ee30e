import gzip
import json
import lzma
import tracemalloc
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from xopen import xopen

from misstep import limits
from misstep.errors import InputError
from misstep.io.json_stream import json_records
from misstep.io.lines import read_text
from misstep.io.text import printable, spreadsheet_safe
from misstep.io.writing import replacing

RECORDS = [{"name": "crème", "n": 1}, {"name": "NO", "n": 2}]
LINES = "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in RECORDS)


def records_of(path):
    return [record for _, record in json_records(path)]


@pytest.mark.parametrize(
    "saved",
    [
        LINES.encode(),
        LINES.encode("utf-8-sig"),
        LINES.encode("utf-16"),
        ("\ufeff" + LINES).encode("utf-16-be"),
        lzma.compress(LINES.encode("utf-16")),
        LINES.replace("\n", "\r\n").encode(),
        LINES.replace("\n", "\r").encode(),
        ("\n" + LINES.replace("\n", "  \n\n")).encode(),
        LINES.rstrip().encode(),
        gzip.compress(LINES.encode("utf-8-sig"), mtime=0),
        json.dumps(RECORDS).encode(),
        json.dumps(RECORDS, indent=2).encode(),
        "\n".join(json.dumps(record, indent=2) for record in RECORDS).encode(),
    ],
)
def test_records_read_the_same_however_they_were_saved(tmp_path, saved):
    (tmp_path / "file").write_bytes(saved)
    assert records_of(tmp_path / "file") == RECORDS


@pytest.mark.parametrize(
    ("saved", "message"),
    [
        (LINES[:-8].encode(), "line 2: the JSON is cut off"),
        (b'{"a": 1}\n{"a": "b\n{"a": 1}\n', "line 2: the JSON is cut off"),
        (b'\n[\n{"a": 1},\n{a: 1}\n]', "line 4: not valid JSON at column 2"),
        (gzip.compress(LINES.encode(), mtime=0)[:-12], "compressed data is cut off"),
        (b"\x28\xb5\x2f\xfd" + b"not Zstandard", "compressed data is cut off"),
        (b"\x1f\x8b\x08" + bytes(7) + b"\xff" * 30, "compressed data is cut off"),
        (b'[\n{"a": 1},\n{"a": 2}\n', "line 3: the JSON is cut off"),
        (LINES.encode("latin-1"), "not UTF-8"),
        (b"[" * 100_000, "nested deeper"),
        (b"[" * 201 + b"]" * 201, "nested deeper"),
        (b'{"a": ' + b"1" * 5000 + b"}", "too many digits"),
    ],
)
def test_a_bad_file_is_named_with_the_place_and_the_cause(tmp_path, saved, message):
    (tmp_path / "bad.jsonl").write_bytes(saved)
    with pytest.raises(InputError, match=f"bad.jsonl.*{message}"):
        records_of(tmp_path / "bad.jsonl")


@pytest.mark.parametrize(
    ("limit", "saved"),
    [
        ("MAX_LINE_CHARS", b'{"a": "' + b"x" * 2000 + b'"}'),
        ("MAX_DOCUMENT_CHARS", b'{"a": [\n' + b"1,\n" * 20_000 + b"1]}"),
        ("MAX_FILE_BYTES", gzip.compress(b"{}\n" * 2000, mtime=0)),
    ],
)
def test_sizes_past_a_limit_are_refused(tmp_path, monkeypatch, limit, saved):
    (tmp_path / "big").write_bytes(saved)
    assert records_of(tmp_path / "big")
    monkeypatch.setattr(limits, limit, 1000)
    with pytest.raises(InputError, match="limit of 1,000"):
        records_of(tmp_path / "big")


@given(saved=st.binary(max_size=30) | st.text('[]{}",:1\n ', max_size=30).map(str.encode), zipped=st.booleans())
def test_any_bytes_give_records_or_an_error_that_names_the_file(tmp_path, saved, zipped):
    (tmp_path / "any").write_bytes(gzip.compress(saved) if zipped else saved)
    try:
        assert all(place.startswith(str(tmp_path / "any")) for place, _ in json_records(tmp_path / "any"))
    except InputError as error:
        assert str(error).startswith(str(tmp_path / "any"))


def test_a_failed_write_leaves_the_old_file(tmp_path):
    (tmp_path / "out").write_text("old")
    with pytest.raises(RuntimeError), replacing(tmp_path / "out") as draft:
        draft.write_text("half")
        raise RuntimeError
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("out", "old")]


def test_compression_is_told_from_the_content(tmp_path):
    with xopen(tmp_path / "a.zst", "wt", threads=0) as file:
        file.write(LINES)
    (tmp_path / "a.zst").rename(tmp_path / "packed.jsonl")
    (tmp_path / "unpacked.gz").write_bytes(LINES.encode())
    assert records_of(tmp_path / "packed.jsonl") == records_of(tmp_path / "unpacked.gz") == RECORDS


def test_what_python_writes_is_read(tmp_path):
    records = [{"score": float("inf"), "seed": 10**30, "text": "\ud800"}] * 2
    (tmp_path / "a").write_text(json.dumps(records, indent=1))
    assert records_of(tmp_path / "a") == records


@pytest.mark.parametrize("indent", [None, 1])
def test_large_records_are_read_whole(indent, tmp_path):
    records = [{"texts": [f'é {index} "}}]\\' + "x" * 5000 for index in range(1000)]}, {"small": 1}] * 2
    (tmp_path / "a").write_text(json.dumps(records, indent=indent, ensure_ascii=False), encoding="utf-8")
    assert records_of(tmp_path / "a") == records


@pytest.mark.parametrize("read", [records_of, read_text])
@pytest.mark.parametrize("between", [",", ",\n"])
def test_a_refusal_takes_far_less_memory_than_the_limit(read, between, tmp_path, monkeypatch):
    limit = 2**26
    monkeypatch.setattr(limits, "MAX_DOCUMENT_CHARS", limit)
    monkeypatch.setattr(limits, "MAX_LINE_CHARS", limit)
    (tmp_path / "big").write_text('{"a": [' + f'"{"x" * 2**12}"{between}' * 2**14 + "1]}")
    tracemalloc.start()
    with pytest.raises(InputError, match="than the limit"):
        read(tmp_path / "big")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < limit / 2


OTHER_FILES = {
    "log": b'{"id": "a", "steps": []}\n',
    "packed log": gzip.compress(b'{"role": "user"}\n', mtime=0),
    "damaged log": gzip.compress(b'{"role": "user"}\n', mtime=0)[:-9],
    "walks": b"world_id,moves\nkitchen,UUR\n",
    "study": b"name: mine\nsuite: paper\n",
    "notes": b"Ask about the budget.\n",
}
WRITES = {
    "a.html": ["trace", "log.jsonl", "--html"],
    "b.html": ["report", "run.db", "--out"],
    "c.svg": ["report", "run.db", "--episode", "1", "--image"],
    "d.jsonl": ["export", "run.db", "--out"],
    "e.csv.gz": ["export", "run.db", "--steps", "--out"],
    "f.parquet": ["export", "run.db", "--out"],
    "g.json": ["worlds", "--suite", "small", "--seeds", "1", "--out"],
    "h.yaml": ["worlds", "--suite", "small", "--seeds", "1", "--out"],
}


@pytest.mark.parametrize("name", WRITES)
def test_a_command_replaces_only_its_own_kind_of_file(name, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "log.jsonl").write_text('{"action": "look", "observation": "a door"}\n')
    assert cli("run", "--agent", "random", "--set", "tasks=2", "--seeds", "1", "--out", "run.db").code == 0
    assert cli(*WRITES[name], name).code == 0
    written = (tmp_path / name).read_bytes()
    for other in OTHER_FILES.values():
        (tmp_path / name).write_bytes(other)
        with pytest.raises(InputError, match="would be overwritten"), replacing(name) as draft:
            draft.write_bytes(written)
    assert cli(*WRITES[name], name).code == 2
    assert (tmp_path / name).read_bytes() == other
    (tmp_path / name).write_bytes(written)
    assert cli(*WRITES[name], name).code == 0


def test_rows_and_worlds_are_different_kinds(cli, tmp_path):
    run, rows, worlds = (tmp_path / name for name in ("run.db", "rows.jsonl", "worlds.jsonl"))
    assert cli("worlds", "--set", "tasks=2", "--seeds", "1", "--out", worlds).code == 0
    assert cli("run", "--agent", "random", "--worlds", worlds, "--out", run).code == 0
    assert [cli("export", run, *flags, "--out", rows).code for flags in ([], ["--steps"], ["--format=csv"])] == [0] * 3
    assert "is a file of worlds" in cli("export", run, "--out", worlds).err
    assert "exported rows" in cli("worlds", "--worlds", worlds, "--out", rows).err


def test_text_stays_text():
    assert printable("a\x1b[2Jb\u202e\r\né") == "a\\x1b[2Jb\\u202e\\r\né"
    assert [spreadsheet_safe(cell) for cell in ("=1+1", " @x", "a=b", -1)] == ["'=1+1", "' @x", "a=b", -1]


@pytest.mark.parametrize(("name", "other"), [("a.jsonl", "log"), ("a.json", "log"), ("a.yaml", "study")])
def test_worlds_of_places_replace_only_worlds(name, other, cli, tmp_path):
    write = "worlds", "--worlds", Path(__file__).parents[2] / "examples/worlds/shop.yaml", "--out", tmp_path / name
    assert [cli(*write).code, cli(*write).code] == [0, 0]
    (tmp_path / name).write_bytes(OTHER_FILES[other])
    assert "would be overwritten by a file of worlds" in cli(*write).err
    assert (tmp_path / name).read_bytes() == OTHER_FILES[other]


@pytest.mark.parametrize(("start", "kind"), [(b"SQLite format 3\0", "a run file"), (b"PK\3\4", "a zip archive")])
def test_a_binary_file_is_refused_by_its_kind(start, kind, tmp_path):
    (tmp_path / "a.jsonl").write_bytes(start + bytes(100))
    with pytest.raises(InputError, match=f"a.jsonl is {kind}, and not a text file"):
        records_of(tmp_path / "a.jsonl")
