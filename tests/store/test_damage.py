import random

import pytest

import misstep
from misstep.store.editing import editing
from misstep.store.opening import Damaged
from tests.support.run_files import WORLDS, contents, mock


def flip(path, place, bit=0):
    data = bytearray(path.read_bytes())
    data[place] ^= 1 << bit
    path.write_bytes(data)


def change(path, old, new):
    data = path.read_bytes()
    assert old in data
    path.write_bytes(data.replace(old, new))


@pytest.mark.parametrize("name", ["format-2", "shop", "scored", "logs"])
def test_a_flipped_bit_is_refused_or_changes_nothing(copy_of, name, tmp_path):
    whole, rng, salvaged = contents(run := copy_of(name)), random.Random(1), 0
    used = [place for place, byte in enumerate(run.read_bytes()) if byte]
    for trial, place in enumerate(rng.sample(used, 25)):
        flip(copy_of(name), place, rng.randrange(8))
        try:
            assert contents(run) == whole
        except misstep.InputError:
            try:
                saved = misstep.salvage(run, out := tmp_path / f"{trial}.db").saved
            except misstep.InputError:
                continue
            calls = [(found[0].get("moves"), *found[1:]) for found in contents(out).values()]
            assert len(calls) == saved
            assert all(one in [(found[0].get("moves"), *found[1:]) for found in whole.values()] for one in calls)
            salvaged += 1
    assert salvaged > 5


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("format-2", b'"exploration_errors":2', b'"exploration_errors":3'),
        ("format-2", b'{"move": "left"}', b'{"move": "lefu"}'),
        ("format-2", b"LUUURR", b"LUUURS"),
        ("format-2", b"capped", b"cappee"),
        ("format-2", b"cut_off INTEGER", b"cut_ofg INTEGER"),
        ("format-1", b"LUUURR", b"LTUURR"),
        ("format-1", b"LUUURR", b"DUUURR"),
        ("format-1", b"AAKV", b"AAKW"),
        ("format-1", b"goal_activated", b"goal_activatee"),
        ("format-1", b'"tasks":2', b'"tasks":3'),
    ],
)
def test_every_command_says_that_it_is_damaged_and_leaves_it(cli, copy_of, tmp_path, name, old, new):
    change(run := copy_of(name), old, new)
    before = run.read_bytes()
    for command in (
        ["export", run],
        ["compare", run],
        ["show", run],
        ["report", run, "--out", tmp_path / "page.html"],
        ["merge", run, "--out", tmp_path / "all.db"],
        ["rename", run, "random", "other"],
        ["run", "--agent", "sweep", "--suite", "paper", "--out", run],
    ):
        code, out, err = cli(*command)
        assert (code, out, "is damaged" in err, f"misstep salvage {run} --out" in err) == (2, "", True, True), command
    assert (run.read_bytes(), list(tmp_path.iterdir())) == (before, [run])


@pytest.mark.parametrize("version", ["format-1", "format-2"])
def test_only_the_damaged_episode_is_left_out_and_played_again(cli, copy_of, tmp_path, version):
    whole, out = contents(run := copy_of(version)), tmp_path / "whole.db"
    place = ("noisy:explore=0.5 [assist=none]", "custom-low-easier-s1", 0, None)
    flip(run, run.read_bytes().index(whole[place][0]["moves"].encode()), 1)
    assert f"Saved {len(whole) - 1} episodes in {out}. At least 1 could not" in cli("salvage", run, "--out", out).out
    assert contents(out) == {key: found for key, found in whole.items() if key != place}
    assert misstep.run(agents="noisy:explore=0.5", assist=["none", "explore"], **WORLDS, out=out).new == 1
    assert contents(out) == whole
    assert "exists already" in cli("salvage", run, "--out", out).err


def test_a_file_cut_short_keeps_its_early_episodes(tmp_path):
    run = tmp_path / "run.db"
    misstep.run(agents="frontier", **WORLDS, repeats=100, out=run)
    whole, data = contents(run), run.read_bytes()
    for size in (len(data) - 1, len(data) - 4096, len(data) * 3 // 4, 5000, 50):
        run.write_bytes(data[:size])
        with pytest.raises(Damaged):
            contents(run)
        if size > 5000:
            misstep.salvage(run, out := tmp_path / f"{size}.db")
            saved = contents(out)
            assert len(saved) > 100
            assert all(whole[place] == found for place, found in saved.items())
        else:
            with pytest.raises(misstep.InputError, match="no episode in it is whole"):
                misstep.salvage(run, tmp_path / "none.db")


def test_a_whole_file_is_salvaged_whole(any_run, tmp_path):
    assert misstep.salvage(any_run, tmp_path / "copy.db")[:2] == (len(contents(any_run)), 0)
    assert contents(tmp_path / "copy.db") == contents(any_run)


def test_episodes_whose_checksums_are_lost_are_checked_by_playing_them(any_run, tmp_path):
    whole = contents(any_run)
    with editing(any_run) as connection:
        connection.execute("UPDATE episodes SET movers = movers || 'A' WHERE key = 1")
        connection.execute("DELETE FROM checksums")
    assert misstep.salvage(any_run, out := tmp_path / "copy.db") == (len(whole) - 1, 1, len(whole) - 1)
    assert all(whole[place][1:] == found[1:] for place, found in contents(out).items())


def test_a_file_that_was_priced_again_is_not_damaged(copy_of, server):
    run = misstep.run(**mock(server) | {"price": (10, 20)}, **WORLDS, out=copy_of("model"))
    assert [row["cost"] for row in run.rows()] == pytest.approx(
        [10 * row["cost"] for row in misstep.Run(copy_of("model", "cheap")).rows()]
    )
