"""A page says what was run, leads with its answer, and explains each term before it uses it."""

import base64
import html
import re
from pathlib import Path

import pytest

import misstep
from misstep.api.reporting import read_subject, report, write_report
from misstep.core.logged_episode import UnreadEpisode
from misstep.core.vocabulary import Vocabulary
from misstep.reporting.map_report.curve_charts import lapse_by_age
from misstep.reporting.map_report.opening import Introduction
from misstep.reporting.map_report.terms import all_terms
from misstep.reporting.output import ReportOutput
from misstep.reporting.replays.payload import payload
from tests.support.reports import chunks_of, drawn_wide, figure_names, leave_figures_blank, read_csv, unplanned_rows
from tests.support.rows import episode

TERMS = all_terms(Vocabulary())


def text_of(page):
    """What a reader sees, with the words in the figures, and with each term that is being defined in «»."""

    def figure_text(image):
        return " ".join(re.findall(r"<text[^>]*>([^<]*)", base64.b64decode(image[1]).decode()))

    text = re.search("<main>(.*)<footer", page.read_text(), re.S)[1]
    text = re.sub(r'<img src="[^,]*,([^"]*)"[^>]*>', figure_text, text)
    # A heading may name the term that the next line explains, and a link or an option only points to one.
    text = re.sub(r"<(h[123]|summary|label)>.*?</\1>", " ", text, flags=re.S)
    text = re.sub("<dfn>(.*?)</dfn>", r"«\1»", text)
    return " ".join(html.unescape(re.sub("<[^>]*>", " ", text)).split())


def test_each_term_is_explained_no_later_than_the_findings_or_the_part_that_uses_it(any_page):
    text = text_of(any_page)
    # The opening says what was run in a sentence, and its terms follow at once.
    text = text[text.index("«") - 4 :]
    for term in TERMS:
        if use := re.search(term.pattern, text):
            defined = text.lower().find(f"«{term.name.lower()}»")
            assert 0 <= defined <= use.start() + len(term.meaning), term.name


def test_no_page_speaks_the_code_s_language(any_page):
    assert not re.findall("task graph|open cells|stretch|both are open|`", text_of(any_page))


def test_the_glossary_has_every_term():
    glossary = (Path(__file__).parents[2] / "docs" / "glossary.md").read_text().lower()
    headwords = " ".join(re.findall(r"^\| ([^|]*) \|", glossary, re.M))
    assert [term.name for term in TERMS if term.name.lower() not in headwords] == []


@pytest.mark.parametrize(
    ("kind", "phrases"),
    [
        ("demo", ["In the grid, 5 agents played 405 episodes on 27 worlds.", "walks a grid"]),
        ("probes", ["In the grid, 2 agents answered 90 probes."]),
        ("ALFWorld", ["In ALFWorld,", "Exploring means going to a receptacle", "A task is the next part"]),
        ("two environments", ["In a world of places: The agent", "In the grid: The agent"]),
    ],
)
def test_the_opening_names_the_environment_and_gives_its_words(pages, kind, phrases):
    opening = pages(kind).read_text().partition('id="findings"')[0]
    assert [phrase for phrase in phrases if phrase not in opening] == []


def test_logs_with_no_budget_never_run_out_of_steps(pages):
    assert not re.search("out of steps|\\bcells?\\b", text_of(pages("ALFWorld")))


def test_an_assisted_report_leads_with_the_bottleneck_and_shows_only_what_compares(pages):
    page = pages("assisted")
    assert re.search("<li>(.*)</li>", page.read_text())[1].startswith("The bottleneck of")
    assert re.findall('<section id="([^"]*)"', page.read_text())[:3] == ["findings", "help", "results"]
    for name in ("summary", "wasted-steps", "episode-lapses"):
        assert not [
            row
            for row in read_csv(page.with_name(f"{name}.csv"))
            if re.search("=(both|explo)", row["condition"].rpartition("[")[2])
        ]
    moves = {}
    for row in misstep.Run(page.with_name("run.db")).rows():
        moves.setdefault(row["assist"], []).append(row["moves"])
    wasted = {row["help"]: float(row["steps_wasted"]) for row in read_csv(page.with_name("assists.csv"))}
    assert moves["exploit"] == moves["none"]
    assert wasted["exploit"] == wasted["none"] > wasted["explore"]


def test_forgetting_is_drawn_against_age_only_where_it_shows(tmp_path):
    first, second = (
        read_subject(
            misstep.probe(agents="forgetful:k=16", probes=900, probe_set=number, out=tmp_path / f"{number}.db")
        )
        for number in (1, 2)
    )
    for axes in drawn_wide(next(lapse_by_age(first))).axes:
        lapses = axes.lines[0].get_ydata()
        assert min(lapses[2:]) > lapses[0] + 0.2
    assert not list(lapse_by_age(second))


def test_a_table_split_by_success_has_one_column_of_that_name(demonstration, tmp_path):
    report(demonstration.run, tables=tmp_path, by="success", only="forgetful")
    assert [cell.strip() for cell in (tmp_path / "summary.md").read_text().split("|")].count("success") == 1


def test_logs_that_could_not_be_read_are_named(tmp_path, monkeypatch):
    leave_figures_blank(monkeypatch)
    subject = read_subject(unplanned_rows()[:2])
    subject.unread = [UnreadEpisode("<torn>.csv, line 3", "a column is missing")]
    written = write_report(subject, ReportOutput(tmp_path / "r.html"))
    assert "1 log could not be read" in written[0].read_text()
    assert "&lt;torn&gt;.csv, line 3</b>: a column is missing" in written[0].read_text()
    assert "could not be read" in written._repr_html_()


def test_the_opening_names_the_game_and_the_option_that_was_varied():
    rows = [episode("a", memory=memory, env="minigrid:DoorKey") for memory in ("none", "summary")]
    text = Introduction(read_subject(rows)).what_was_run
    assert text.startswith("In Minigrid (DoorKey), ") and text.endswith("memory was set to none and summary.")


def test_a_saved_caption_explains_its_own_terms(pages):
    assert "0 is flawless, and 1 is chance" in pages("assisted").with_name("episode-lapses.tex").read_text()
    assert figure_names(pages("assisted"))[0] == "assists"


def test_a_losing_step_and_a_step_with_no_sound_move_have_verdicts_of_their_own(tmp_path):
    hall = {"place": "hall", "exits": {"east": None}}
    scenes = [hall, {"action": "eat", "neutral": True, "lost": True, **hall}]
    misstep.score([{"id": "w", "agent": "a", "goal": "g", "scenes": scenes}], out=tmp_path / "lost.db")
    misstep.run(out=tmp_path / "wander.db", agents="random", suite="small", limit=2)
    names = {}
    for name in ("lost", "wander"):
        chunks = payload(read_subject(tmp_path / f"{name}.db").episodes)["chunks"]
        (tmp_path / "chunks").write_text("".join(f'id="chunk-0">{chunk}<' for chunk in chunks))
        *parts, shared = chunks_of(tmp_path / "chunks")
        names[name] = [
            shared[number]["name"] for part in parts for one in part["episodes"] for number in one["verdicts"]
        ]
    assert names["lost"] == ["lost the game"]
    forced = sum(row["forced_errors"] for row in misstep.Run(tmp_path / "wander.db").rows())
    assert sum(name.endswith("with no sound move on offer") for name in names["wander"]) == forced > 0
