"""What other programs do to a run file while it is being written."""

import shutil
import signal
import sqlite3
import subprocess
import sys
import threading
from contextlib import closing

import pytest

import misstep
from misstep.store import damage
from tests.support.fake_models import solver
from tests.support.model_servers import ChatServer
from tests.support.run_files import WORLDS, calls_billed, episode_of_scenes, mock


def wait_for(process, words):
    lines = []
    for line in process.stderr:
        lines.append(line)
        if words in line:
            return
    pytest.fail(f"it never said {words!r}: {lines}")


def start(*arguments):
    return subprocess.Popen(
        [sys.executable, "-m", "misstep", *map(str, arguments)],
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
    )


@pytest.mark.slow
def test_a_run_says_that_it_waits_for_a_reader_and_loses_nothing_to_ctrl_c(tmp_path):
    out, readers = tmp_path / "run.db", []

    def lock_it():
        readers.append(sqlite3.connect(out, check_same_thread=False))
        readers[0].execute("BEGIN").execute("SELECT count(*) FROM calls").fetchall()

    all_asked = threading.Barrier(3, lock_it)

    def reply(messages):
        all_asked.wait(60)
        return solver(messages)

    with ChatServer(reply) as server:
        flags = ["--model", "mock", "--base-url", server.url, "--suite", "paper", "--limit", 3, "--out", out]
        with start("run", *flags) as process:
            try:
                wait_for(process, f"waiting for {out}, which another program has locked")
                heard = threading.Event()

                def press_again_and_again():
                    while not heard.wait(0.3):
                        process.send_signal(signal.SIGINT)

                presser = threading.Thread(target=press_again_and_again)
                presser.start()
                try:
                    for _ in range(2):
                        wait_for(process, "still waiting to store 3 answered calls")
                finally:
                    heard.set()
                    presser.join()
                readers[0].close()
                assert process.wait(60) == 130
            finally:
                process.kill()
    assert calls_billed(out) == server.answered == 3


@pytest.mark.slow
def test_a_reader_says_that_it_waits_and_ctrl_c_ends_it(copy_of):
    with closing(sqlite3.connect(run := copy_of("format-1"))) as other:
        other.execute("BEGIN EXCLUSIVE")
        with start("export", run) as process:
            wait_for(process, "which another program has locked")
            process.send_signal(signal.SIGINT)
            assert process.wait(30) == 130


def replace_it(path):
    path.unlink()
    path.write_text("mine")


@pytest.mark.parametrize("remove", [lambda path: path.unlink(), lambda path: shutil.rmtree(path.parent), replace_it])
def test_a_file_deleted_during_a_run_stops_it_and_is_rescued(tmp_path, remove):
    out, asked = tmp_path / "folder" / "run.db", iter(range(1000))

    def reply(messages):
        if next(asked) == 3:
            remove(out)
        return solver(messages)

    with ChatServer(reply) as server:
        with pytest.raises(misstep.MisstepError, match=r"deleted, moved or replaced.*run.db.rescued") as raised:
            misstep.run(**mock(server), **WORLDS, concurrency=1, out=out)
        assert "safe" not in str(raised.value)
        assert calls_billed(rescued := out.with_name("run.db.rescued")) == server.answered == 4
        assert not out.exists() or out.read_text() == "mine"
        assert all(row["success"] for row in misstep.run(**mock(server), **WORLDS, out=rescued).rows())
        assert calls_billed(rescued) == server.answered


def test_the_same_for_a_scripted_run(cli, write_module, tmp_path):
    source = "import pathlib\nclass Tidy:\n    def move(self, history):\n        pathlib.Path('run.db').unlink(True)"
    write_module("tidy", source)
    result = cli("run", "--agent", "tidy:Tidy", "--suite", "paper", "--out", "run.db")
    assert (result.code, "was deleted" in result.err, result.out) == (1, True, "")
    assert len(list(misstep.Run(tmp_path / "run.db.rescued").episodes())) == 1


@pytest.mark.parametrize("command", [["merge", "other.db", "--out", "run.db"], ["rename", "run.db", "mine", "yours"]])
def test_ctrl_c_while_a_checksum_is_taken_is_not_called_damage(cli, copy_of, monkeypatch, tmp_path, command):
    monkeypatch.chdir(tmp_path)
    before = copy_of("scored", "run").read_bytes()
    misstep.score([episode_of_scenes(0, id="barn")], out="other.db")
    keep = damage.keep_checksums

    def keep_until_interrupted(connection, tables):
        keep(connection, tables)
        connection.create_function("checksum", -1, lambda *_: signal.raise_signal(signal.SIGINT))

    monkeypatch.setattr(damage, "keep_checksums", keep_until_interrupted)
    result = cli(*command)
    assert (result.code, result.err, (tmp_path / "run.db").read_bytes()) == (130, "", before)
