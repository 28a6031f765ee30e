import re

import misstep
from misstep.api.reporting import read_subject
from misstep.reporting.replays.episodes import REFERENCE_NAME
from misstep.store.transcript import transcript
from tests.support.model_servers import ChatServer
from tests.support.run_files import contents, mock
from tests.support.worlds import drawn


def test_every_episode_is_listed_and_can_be_shown(cli, any_run):
    before, stored = any_run.read_bytes(), contents(any_run)
    assert all(name in cli("show", any_run).out for name, *_ in stored)
    numbers = re.findall(r"^(\d+) ", cli("show", any_run, "--episodes").out, re.MULTILINE)
    for number, (row, calls, _) in zip(numbers, stored.values(), strict=True):
        text = misstep.show(any_run, int(number))
        assert text.startswith(f"Episode {number}: {row['condition']} on {row['world_id']}")
        steps = re.findall(r"^Step .*", text, re.MULTILINE)
        assert len(steps) == row.get("steps", row.get("history_length", 0) + 1)
        if "errors" in row:
            assert "".join(str(int("ERROR" in step)) for step in steps) == row["errors"]
        assert re.findall(r"reply:\n  \| (.*)", text) == [call.answer.text for call in calls]
    assert any_run.read_bytes() == before


def test_an_episode_has_the_number_that_it_has_in_the_report(copy_of):
    run = copy_of("format-2")
    listed = [one.row for one in read_subject([run]).episodes if one.row["condition"] != REFERENCE_NAME]
    assert len(listed) > 10
    for number, row in enumerate(listed, 1):
        assert misstep.show(run, number).startswith(f"Episode {number}: {row['condition']} on {row['world_id']}")


def test_the_list_counts_what_was_paid(cli, copy_of):
    out = cli("show", copy_of("format-1")).out
    assert re.search(r"mock \[memory=none\] +mock +1 +1 +- +- +6 +1,884 +\$0.0019", out)
    assert re.search(r"capped +mock +- +- +- +1 +3 +792 +unknown", out)


def test_a_step_is_shown_with_all_that_was_sent(cli, copy_of):
    run = misstep.Run(copy_of("model"))
    episode = next(run.episodes())
    out = cli("show", run.path, "--world", episode.row["world_id"], "--step", 3).out
    sent = [line for message in list(transcript(episode))[2].messages for line in message.text.split("\n")]
    assert re.findall(r"^  \| (.*)", out, re.MULTILINE)[:-1] == sent
    for wrong in ([1, "--step", 99], [10**30], ["--step", 1], ["--world", "nowhere"]):
        assert cli("show", run.path, *wrong).code == 2


def test_scenes_are_drawn_as_what_they_told(copy_of):
    text = misstep.show(copy_of("scored"), 2)
    assert "  hall: down -> cellar; out\n  cellar: up -> hall\n  yard\n" in text
    assert "Step 3: out, at yard, achieved leave. Sound.\n  scene:\n  | Fresh air." in text


def test_a_reply_stays_text(tmp_path):
    with ChatServer(lambda _: "\x1b[2J\nStep 1: right, at (1, 0). Sound.") as server:
        run = misstep.run(**mock(server), worlds=[drawn("@G")], budget=0.5, out=tmp_path / "run.db")
    text = misstep.show(run, 1)
    assert "\x1b" not in text
    assert re.findall(r"^Step 1: (\w+ \w+)?", text, re.MULTILINE) == ["no move"]
