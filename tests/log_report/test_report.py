"""The report of diagnosed logs: its words, tables and figure, and the page that `trace --html` writes."""

import csv
import json
import re

import pytest

import misstep
from tests.support.log_pages import KEY, PASSWORD, transcripts_in, words_in


def table(folder, name):
    with (folder / f"{name}.csv").open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_the_demo_says_that_it_is_scripted_and_names_each_planted_skill(support):
    words = words_in(support / "diagnosis.html")
    assert "They are not language models." in words
    assert "impatient succeeds less often and is worse at finding what a task needs, compared with careful." in words
    assert "sloppy succeeds less often and is worse at using what it found, compared with careful." in words
    assert len(transcripts_in(support / "diagnosis.html")) == 120


def test_the_demo_overwrites_no_references_of_the_user(cli, tmp_path):
    (tmp_path / "references.jsonl").write_text("mine")
    refused = cli("demo", "--out", tmp_path)
    assert (refused.code, (tmp_path / "references.jsonl").read_text()) == (2, "mine")
    assert "references.jsonl is not the demo's" in refused.err


def test_the_tables_match_the_rows_and_the_comparison(support, tmp_path):
    run = support / "diagnosis.db"
    written = misstep.report(run, tables=tmp_path, figures=tmp_path, baseline="careful")
    rows = list(misstep.Run(run).rows())
    assert {path.name for path in written} >= {"causes.pdf", "causes.tex", "summary.md", "misses.csv", "captions.md"}
    for line in table(tmp_path, "causes"):
        own = [row for row in rows if (row["agent"], row["success"]) == (line["agent"], line["outcome"] == "succeeded")]
        causes = [row["diagnosis"] for row in own]
        assert [int(line[name]) for name in ("episodes", "never_found", "found,_not_used", "all_met")] == [
            len(own),
            *map(causes.count, ("never_found", "not_used", "all_met")),
        ]
    lines = {line["agent"]: line for line in table(tmp_path, "differences")}
    assert {line["minus"] for line in lines.values()} == {"careful"}
    for metric, column in (("success", "success"), ("found_share", "needs_found"), ("used_share", "found_needs_used")):
        compared = [
            one for one in misstep.compare(run, baseline="careful", metrics=metric).differences if one.metric == metric
        ]
        assert len(compared) == 2
        for one in compared:
            assert float(lines[one.condition][column]) == pytest.approx(one.difference)
            assert lines[one.condition][f"{column}_distinguishable"].lower() == str(one.distinguishable).lower()


def test_only_names_and_title_reach_the_page(support, tmp_path):
    page, names = tmp_path / "page.html", {"sloppy": "Version 2"}
    misstep.report(support / "diagnosis.db", out=page, only=["careful", "sloppy"], names=names, title="Release check")
    words = words_in(page)
    assert words.startswith("Release check 80 episodes read from logs")
    assert "Version 2 succeeds less often" in words
    assert "sloppy" not in words and "impatient" not in words
    assert len(transcripts_in(page)) == 80


def test_two_runs_of_one_agent_keep_their_own_episodes(support, tmp_path):
    for run, agent in (("old", "careful"), ("new", "sloppy")):
        logs = support / "logs" / f"{agent}.jsonl"
        misstep.score(logs, references=support / "references.jsonl", label="mine", out=tmp_path / f"{run}.db")
    misstep.report(tmp_path / "new.db", baseline=tmp_path / "old.db", out=tmp_path / "page.html")
    assert re.search(r"new.{0,9} succeeds less often .*? compared with .{0,9}old", words_in(tmp_path / "page.html"))
    statuses = [one["needs"][0]["status"] for one in transcripts_in(tmp_path / "page.html")]
    assert (len(statuses), statuses.count("not_used")) == (80, 18)


def test_a_split_by_success_gives_one_column_of_that_name(support, tmp_path):
    misstep.report(support / "diagnosis.db", by="success", tables=tmp_path)
    header = (tmp_path / "summary.md").read_text("utf-8").splitlines()[0]
    assert header.count("success") == 1
    assert sorted(int(line["episodes"]) for line in table(tmp_path, "summary")) == [17, 18, 22, 23, 40]


def test_rows_alone_give_a_page_whose_episodes_do_not_open(support, tmp_path):
    misstep.report(list(misstep.Run(support / "diagnosis.db").rows()), out=tmp_path / "page.html")
    assert "refund: wrong amount" in words_in(tmp_path / "page.html")
    assert transcripts_in(tmp_path / "page.html") == []


def test_without_references_or_outcomes_every_episode_still_opens(cli, tmp_path):
    steps = [{"action": "look", "observation": "a door"}, {"action": "open door", "observation": "a hall"}]
    (tmp_path / "log.jsonl").write_text("".join(json.dumps({"id": name, "steps": steps}) + "\n" for name in "ab"))
    assert cli("trace", tmp_path / "log.jsonl", "--html", tmp_path / "page.html").code == 0
    words = words_in(tmp_path / "page.html")
    assert "2 episodes of unknown outcome" in words and words.count("--references FILE") == 1
    assert not re.search("never found|Why episodes failed", words)
    assert [len(one["entries"]) for one in transcripts_in(tmp_path / "page.html")] == [2, 2]


def test_an_unread_episode_is_named_and_not_counted(awkward):
    words = words_in(awkward / "page.html")
    assert "6 episodes read from logs" in words
    assert re.search(r"1 log could not be read.{0,200}logs.jsonl, line 7", words)


def test_secrets_are_masked_everywhere(awkward, cli, tmp_path):
    misstep.report(awkward / "run.db", tables=tmp_path)
    shown = cli("show", awkward / "run.db", "--task", "secret").out
    texts = [(awkward / "page.html").read_text("utf-8"), json.dumps(transcripts_in(awkward / "page.html")), shown]
    for text in (*texts, *(path.read_text("utf-8") for path in tmp_path.iterdir())):
        assert not any(secret in text for secret in (KEY, PASSWORD, "another phrase"))
    assert "password: [secret]" in shown
