"""Graphs, large maps, links and the list's filters, in real Chromium."""

import re
from urllib.parse import parse_qsl

import pytest
from PIL import Image

import misstep
from misstep.api.reporting import read_subject
from misstep.reporting.colours import WASTED
from misstep.reporting.map_report.opening import Introduction
from misstep.reporting.map_report.writing import write_page
from misstep.reporting.replays.payload import payload
from tests.support.browser import CHROMIUM
from tests.support.fake_models import solver
from tests.support.model_servers import ChatServer
from tests.support.reports import HOSTILE_REPLY, HOSTILE_TASK, TINY, Walker

expect = pytest.importorskip("playwright.sync_api").expect
pytestmark = [pytest.mark.slow, pytest.mark.skipif(CHROMIUM is None, reason="needs chromium on PATH")]


def replays_of(runs, path):
    """A page without its figures, which take most of a report's time."""
    subject = read_subject(runs)
    replays = payload(subject.episodes)
    write_page(path, subject, title="Replays", preface="", opening=Introduction(subject), contents={}, **replays)
    return path


def point_at(tab, across, down):
    frame = tab.locator(".map canvas").bounding_box()
    tab.mouse.move(frame["x"] + across * frame["width"], frame["y"] + down * frame["height"])


def written_on_saving(tab):
    """The texts in a saved image, and its file."""
    tab.evaluate("() => { CanvasRenderingContext2D.prototype.fillText = text => (window.written ??= []).push(text) }")
    with tab.expect_download() as saved:
        tab.get_by_role("button", name="Save image").click()
    return set(tab.evaluate("written")), saved.value.path()


def test_a_graph_stands_beside_the_text_and_hostile_text_stays_text(visit, tmp_path):
    hall = {"place": "hall", "exits": {"east": HOSTILE_TASK, HOSTILE_REPLY: None}, "text": HOSTILE_REPLY}
    yard = {"place": HOSTILE_TASK, "exits": {"west": "hall"}, "text": "A yard."}
    moves = [{"action": "look", "neutral": True, **hall}, {"action": "east", **yard}, {"action": "west", **hall}]
    scenes = [hall, *moves, {"action": "east", **yard, "ready": [{"name": HOSTILE_TASK, "place": "hall"}]}]
    misstep.score([{"id": "house", "agent": "a", "goal": "g", "scenes": scenes}], out=tmp_path / "run.db")
    tab = visit(replays_of(tmp_path / "run.db", tmp_path / "page.html"), agent="a", world="house", repeat=0, step=1)
    expect(tab.locator(".verdict strong")).to_have_text("Move 1, “look”: not judged")
    expect(tab.locator(".pane header p")).to_contain_text("4 steps · 1 error · 2 wasted")
    expect(tab.locator(".pane header p")).not_to_contain_text(" of ")
    expect(tab.locator("#episode-list th")).not_to_contain_text(["coverage"])
    expect(tab.locator("#reveal")).to_be_hidden()
    expect(tab.locator("li.task:visible")).to_have_text(["2 · gthe goal"])
    tab.keyboard.press("n")
    expect(tab.locator(".verdict")).to_contain_text(f"Better: “{HOSTILE_REPLY}”.")
    expect(tab.locator("pre.scene")).to_have_text([HOSTILE_REPLY, "A yard."])
    point_at(tab, 0.25, 0.5)
    expect(tab.get_by_role("tooltip")).to_contain_text(f"hall1 · {HOSTILE_TASK}: ready")
    expect(tab.get_by_role("tooltip")).to_contain_text(f"Exits: east → {HOSTILE_TASK}.Untried: {HOSTILE_REPLY}.")
    expect(tab.locator("li.lit")).to_contain_text("on arriving at hall")


def test_a_hundred_places_keep_their_size_on_a_phone_and_the_view_follows_the_agent(visit, tmp_path):
    scenes = [{"action": "on" if n else None, "place": f"room {n}", "exits": {"on": None}} for n in range(100)]
    misstep.score([{"id": "w", "agent": "a", "goal": "g", "scenes": scenes}], out=tmp_path / "run.db")
    tab = visit(replays_of(tmp_path / "run.db", tmp_path / "page.html"), agent="a", world="w", repeat=0)
    tab.set_viewport_size({"width": 420, "height": 800})
    frame, scrolled = tab.locator(".frame"), set()
    for step in range(0, 100, 14):
        tab.get_by_role("slider").fill(str(step))
        scrolled.add(frame.evaluate("frame => frame.scrollLeft"))
    assert len(scrolled) > 1 and frame.evaluate("frame => frame.scrollWidth") > 600
    assert tab.locator("#replay").evaluate("dialog => dialog.scrollWidth") <= 420
    tab.get_by_role("button", name="Fit the whole map").click()
    assert frame.evaluate("frame => frame.scrollWidth") <= 420


@pytest.fixture
def kitchen(tmp_path):
    """A page with one episode, which stops with tasks ready and an exit untried. One task appears only at the end."""
    ready = [{"name": "take the tomato from the second fridge", "action": "take"}]
    first = {"place": "kitchen", "exits": {"out": None}, "ready": ready}
    scenes = [first, {"action": "wait", "place": "kitchen", "ready": [*ready, {"name": "later", "action": "do"}]}]
    misstep.score([{"id": "trial_" * 12, "agent": "a", "goal": "g", "scenes": scenes}], out=tmp_path / "run.db")
    return replays_of(tmp_path / "run.db", tmp_path / "page.html")


def test_a_scene_s_replay_offers_only_what_it_has_and_saves_whole_names(visit, kitchen):
    tab = visit(kitchen, agent="a", world="trial_" * 12, reveal=1)
    expect(tab.locator(".pane header p")).to_contain_text("failed with no single clear cause")
    expect(tab.get_by_label("Beside it")).to_be_hidden()
    expect(tab.locator("#reveal-key")).to_be_hidden()
    key = {text for text in written_on_saving(tab)[0] if " · " in text}
    assert key == {"1 · take the tomato from the second fridge", "3 · g (goal)"}


def test_the_timeline_ends_at_the_steps_that_were_wasted(visit, play, tmp_path):
    run = play(agents="frontier", worlds=[TINY])
    tab = visit(replays_of(run, tmp_path / "page.html"), agent="frontier", world="drawn")
    tab.locator(".timeline canvas").wait_for()
    tab.locator(".timeline canvas").evaluate("""canvas => {
        canvas.getContext("2d").fillText = function (text) { (window.written ??= {})[this.fillStyle] = text };
    }""")
    tab.keyboard.press("End")
    assert tab.evaluate("written")[WASTED] == "0"


def test_the_whole_list_is_in_sight_on_a_phone(visit, kitchen):
    tab = visit(kitchen)
    tab.set_viewport_size({"width": 420, "height": 800})
    expect(tab.locator("#episode-list td")).to_have_count(9)
    assert tab.locator("#episodes .scrolls").evaluate("frame => frame.scrollWidth <= frame.clientWidth")


def test_a_task_among_128_is_found_from_the_graph_and_named_on_the_map(visit, play, tmp_path):
    [world] = misstep.worlds(generate={"tasks": 128, "density": 0.05}, seeds=1)
    run = play(agents="frontier", worlds=[world], budget=0.05)
    tab = visit(replays_of(run, tmp_path / "page.html"), agent="frontier", world=world.id, repeat=0, reveal=1)
    for _ in range(4):
        tab.get_by_role("button", name="Zoom in").click()
    assert tab.locator(".frame > div").bounding_box()["width"] > 4 * tab.locator(".frame").bounding_box()["width"]
    middle = world.grid.width / 2
    number, task = next((n, t) for n, t in enumerate(world.tasks) if all(abs(at - middle) < 10 for at in t.cell))
    tab.locator(".frame").evaluate("frame => frame.scrollTo(0, 0)")
    tab.locator(".task").nth(number).hover()
    point_at(tab, 0.5, 0.5)
    expect(tab.get_by_role("tooltip")).to_contain_text(f"{task.cell}{number + 1} · {task.name}")
    expect(tab.locator(".task.lit text")).to_have_text(f"{number + 1} · {task.name}")
    written, path = written_on_saving(tab)
    for n, one in enumerate(world.tasks, 1):
        assert {str(n), f"{n} · {one.name}{' (goal)' * (one.name == world.goal)}"} <= written
    with Image.open(path) as image:
        assert image.width > 50 * world.grid.width


def test_a_link_holds_when_the_run_gains_a_level(visit, play, tmp_path):
    with ChatServer(reply=solver) as server:
        settings = {"models": "mock", "base_url": server.url, "worlds": [TINY]}
        tab = visit(replays_of(play(memory="summary", **settings), tmp_path / "before.html"))
        tab.get_by_role("link", name="mock").click()
        tab.get_by_role("slider").fill("3")
        expect(tab).to_have_url(re.compile("step=3"))
        grown = replays_of(play(memory=["none", "summary"], **settings), tmp_path / "after.html")
    for link in (dict(parse_qsl(tab.url.partition("#")[2])), {"agent": "mock", "world": "drawn", "step": 3}):
        later = visit(grown, **link)
        expect(later.locator(".pane h2")).to_have_text("mock [memory=summary]")
        expect(later.locator("#step-count")).to_contain_text("Step 3 of")


def test_the_address_follows_play(visit, play, tmp_path):
    page = replays_of(play(agents=Walker, worlds=[TINY]), tmp_path / "page.html")
    tab = visit(page, agent="Walker", world="drawn", repeat=0)
    expect(tab).to_have_url(re.compile("step=0"))
    tab.clock.install()
    tab.clock.pause_at("2100-01-01")
    tab.get_by_role("button", name="Play").click()
    tab.clock.run_for(1500)
    expect(tab).to_have_url(re.compile("step=[4-6]$"))


def test_the_list_shows_all_failures_and_keeps_its_filters(visit, play, tmp_path):
    run = play(agents=["frontier", "noisy:explore=0.5,exploit=1"], suite="paper", limit=20)
    failed = [row for row in run.rows() if not row["success"]]
    assert len({row["failure_cause"] for row in failed}) > 1
    wasted = [str(steps) for steps in sorted((row["wasted_steps"] for row in failed), reverse=True)]
    tab = visit(replays_of(run, tmp_path / "page.html"))
    tab.get_by_label("Outcome").select_option("any failure")
    for _ in range(2):
        tab.get_by_role("button", name="wasted").click()
    column = tab.locator("#episode-list td:nth-child(7)")
    tab.reload()
    expect(column).to_have_text(wasted)
    tab.locator("#episode-list a").first.click()
    tab.reload()
    tab.get_by_role("button", name="Close").click()
    tab.reload()
    expect(column).to_have_text(wasted)
