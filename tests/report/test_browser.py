"""The page in real Chromium."""

import base64
import io
import re

import pytest
from PIL import Image, ImageStat

import misstep
from misstep.api.reporting import report
from misstep.reporting.colours import MAP
from tests.support.browser import CHROMIUM
from tests.support.fake_models import solver
from tests.support.model_servers import ChatServer
from tests.support.reports import HOSTILE_LABELS, HOSTILE_REPLY, HOSTILE_TASK, TINY, Walker

expect = pytest.importorskip("playwright.sync_api").expect
pytestmark = [pytest.mark.slow, pytest.mark.skipif(CHROMIUM is None, reason="needs chromium on PATH")]


@pytest.fixture(scope="module")
def walk(tmp_path_factory):
    folder = tmp_path_factory.mktemp("walk")
    run = misstep.run(out=folder / "run.db", agents=Walker, worlds=[TINY], progress=False)
    return report(run, out=folder / "page.html")[0]


def colour_of_cell(tab, x, y):
    """Just inside the corner of a cell of TINY, where nothing else is drawn."""
    address = tab.locator(".map canvas").evaluate("canvas => canvas.toDataURL()")
    image = Image.open(io.BytesIO(base64.b64decode(address.partition(",")[2])))
    unit = (image.width - 22) / 4
    return "#" + bytes(image.getpixel((22 + (x + 0.16) * unit, (1.16 - y) * unit))[:3]).hex()


def brightness(part):
    return ImageStat.Stat(Image.open(io.BytesIO(part.screenshot())).convert("L")).mean[0]


def test_stepping_through_a_replay(visit, walk):
    tab = visit(walk)
    tab.get_by_role("link", name="Walker").click()
    verdict = tab.locator(".verdict")
    expect(verdict).to_contain_text("The start")
    cells = (1, 0), (2, 0), (3, 0), (0, 0)
    assert [colour_of_cell(tab, *cell) for cell in cells] == [
        MAP[kind] for kind in ("observed", "unobserved", "unknown", "wall")
    ]
    tab.get_by_label("Reveal the world").check()
    assert colour_of_cell(tab, 3, 0) == MAP["hidden"]
    tab.keyboard.press("ArrowRight")
    expect(verdict).to_contain_text("Move 1, up: sound")
    tab.get_by_role("button", name="Next error").click()
    expect(verdict).to_contain_text(re.compile("Move 4, left: exploration error.*Better: down"))
    expect(tab.locator(".task.goal")).to_have_attribute("data-state", "waiting")
    tab.keyboard.press("n")
    expect(verdict).to_contain_text(re.compile("Move 12, right: exploitation error.*Better: left"))
    expect(tab.locator(".task.goal")).to_have_attribute("data-state", "ready")
    expect(tab.get_by_role("button", name="Next error")).to_be_disabled()
    tab.keyboard.press("ArrowLeft")
    expect(tab.locator("#step-count")).to_have_text("Step 11 of 16")
    tab.get_by_role("slider").fill("14")
    tab.get_by_role("button", name="Play").click()
    expect(verdict).to_contain_text(
        re.compile("Achieved G. It wasted 2 steps on the way here. .* stops here: success.")
    )
    expect(tab.get_by_role("button", name="Play")).to_be_visible()
    tab.keyboard.press("Escape")
    expect(tab.locator("#replay")).to_be_hidden()
    tab.get_by_role("link", name="Walker").click()
    expect(verdict).to_contain_text("The start")


def test_two_agents_side_by_side_are_linked_to_and_saved(visit, walk):
    tab = visit(walk, agent="Walker", world="drawn", repeat=0, step=12)
    tab.get_by_label("Beside it").select_option(label="frontier (reference), repeat 0: success")
    expect(tab).to_have_url(re.compile("step=12&beside=frontier"))
    tab.reload()
    expect(tab.locator(".pane h2")).to_have_text(["Walker", "frontier (reference)"])
    expect(tab.locator(".verdict strong")).to_have_text(["Move 12, right: exploitation error", "Move 12, left: sound"])
    with tab.expect_download() as saved:
        tab.get_by_role("button", name="Save image").click()
    with Image.open(saved.value.path()) as image:
        assert (image.format, image.width) == ("PNG", 2560)


def test_a_link_to_no_episode_says_so(visit, walk):
    tab = visit(walk, agent="nobody", world="drawn")
    expect(tab.locator("#list-count")).to_contain_text("not in this report")


def test_the_list_sorts_and_filters(visit, demonstration):
    tab = visit(demonstration.page)
    expect(tab.locator("#list-count")).to_contain_text("1 to 20 of 405")
    tab.get_by_label("Condition").select_option("forgetful")
    tab.get_by_label("Outcome").select_option("success")
    tab.get_by_role("searchbox").fill("HIGH")
    for _ in range(2):
        tab.get_by_role("button", name="steps").click()
    rows = [row for row in demonstration.run.rows() if row["agent"] == "forgetful" and row["success"]]
    steps = sorted((row["steps"] for row in rows if "high" in row["world_id"]), reverse=True)
    assert len(set(steps)) > 3
    expect(tab.locator("#episode-list td:nth-child(6)")).to_have_text(list(map(str, steps)))


# An element is clipped if it reaches past the window's sides, or if it is wider than its box. Maps zoom and scroll.
CLIPPED = """part => [...document.querySelectorAll(`${part}, ${part} *`)]
    .filter(node => node.checkVisibility() && !node.closest(".frame, .graph svg, select"))
    .filter(node => {
        const { left, right } = node.getBoundingClientRect();
        return left < 0 || right > innerWidth + 0.5 || (node.clientWidth && node.scrollWidth > node.clientWidth + 1);
    })
    .map(node => node.outerHTML.slice(0, 120))"""
SMALL = """part => [...document.querySelectorAll(`${part} :is(button, select)`)]
    .filter(node => node.checkVisibility() && node.getBoundingClientRect().height < 44).map(node => node.outerHTML)"""


@pytest.mark.parametrize("width", [390, 1280])
def test_nothing_is_clipped_and_the_first_screen_has_the_answer(visit, any_page, width):
    tab = visit(any_page)
    tab.set_viewport_size({"width": width, "height": 844})
    assert tab.locator("#findings li").first.bounding_box()["y"] < 844 - 60
    tab.locator("details").evaluate_all("all => all.forEach(part => (part.open = true))")
    decode = "all => Promise.all(all.map(image => (image.loading = 'eager', image.decode().then(() => 1))))"
    assert tab.locator("figure img").evaluate_all(decode)
    part = "body"
    if tab.locator("#episode-list a").count():
        assert tab.evaluate(CLIPPED, "body") == []
        tab.locator("#episode-list a").nth(1).click()
        expect(tab.locator(".verdict")).to_be_visible()
        tab.keyboard.press("ArrowRight")
        part = "#replay"
    assert tab.evaluate(CLIPPED, part) == []
    assert width > 400 or tab.evaluate(SMALL, "body") == []


def test_the_check_for_clipping_sees_a_table_that_is_too_wide(visit, walk):
    tab = visit(walk)
    tab.set_viewport_size({"width": 390, "height": 844})
    tab.locator("#table-summary").evaluate("table => table.classList.remove('cards')")
    assert tab.evaluate(CLIPPED, "#results")


def test_the_controls_keep_the_focus_and_leave_no_trace(visit, walk):
    tab = visit(walk)
    tab.get_by_role("link", name="Results").click()
    for _ in range(3):
        tab.get_by_role("link", name="Walker").click()
        tab.get_by_role("button", name="Copy link").click()
        expect(tab.locator("#notice")).not_to_be_empty()
        tab.get_by_role("button", name="Next error").click()
        expect(tab.locator("#notice")).to_be_empty()
        tab.keyboard.press("Enter")
        expect(tab.get_by_role("button", name="Next error")).to_be_disabled()
        expect(tab.get_by_role("button", name="Next error")).to_be_focused()
        tab.get_by_role("button", name="Close").click()
        expect(tab).to_have_url(re.compile("#results$"))
    tab.go_back()
    expect(tab).not_to_have_url(re.compile("#results$"))


def test_the_report_and_the_replay_follow_dark_mode(visit, walk):
    tab = visit(walk)
    tab.emulate_media(color_scheme="dark")
    assert brightness(tab.locator("figure img").first) < 70
    tab.get_by_role("link", name="Walker").click()
    expect(tab.locator(".verdict")).to_be_visible()
    assert brightness(tab.locator("#replay")) < 70


def test_a_model_s_reply_needs_no_scrolling(visit, pages):
    tab = visit(pages("two environments"), agent="mock", world="shop", repeat=0, step=2)
    expect(tab.locator("pre.reply")).to_be_in_viewport(ratio=1)


def test_a_figure_s_type_stays_legible_on_a_phone(visit, demonstration):
    tab = visit(demonstration.page)
    tab.set_viewport_size({"width": 420, "height": 800})
    shown = """all => Promise.all(all.map(async image => {
        image.loading = 'eager'; await image.decode(); return [image.currentSrc, image.width] }))"""
    for source, pixels in tab.locator("figure img").evaluate_all(shown):
        svg = base64.b64decode(source.partition(",")[2]).decode()
        points = float(re.search(r'width="([\d.]+)pt"', svg)[1])
        assert min(map(float, re.findall(r"font[^;]*?([\d.]+)px", svg))) * pixels / points >= 10


def test_prompts_are_those_that_were_sent_and_hostile_text_stays_text(visit, hostile):
    folder, run, requests = hostile
    row = next(row for row in run.rows() if row["memory"] == "summary")
    sent = [one.messages for one in requests if "What you know" in one.messages[-1]["content"]]
    bodies = [one.body["messages"] for one in requests if one.messages in sent]
    assert len(sent) == row["steps"] > 8
    tab = visit(folder / "page.html", agent=row["condition"], world=row["world_id"], repeat=0, step=row["steps"])
    for step in (row["steps"], 1, 2, 8):
        tab.get_by_role("slider").fill(str(step))
        tab.locator(".talk summary").click()
        *earlier, latest = (message["content"] for message in sent[step - 1])
        expect(tab.locator("pre.earlier")).to_have_count(len(earlier))
        assert tab.locator("pre.earlier").all_text_contents() == earlier
        assert tab.locator("pre.prompt").text_content() == latest
        carried = [one["reasoning_content"] for one in bodies[step - 1] if "reasoning_content" in one]
        assert tab.locator("pre.carried").all_text_contents() == carried == [HOSTILE_REPLY] * min(step - 1, 3)
    expect(tab.locator("pre.thinking")).to_have_text(HOSTILE_REPLY)
    expect(tab.locator(".pane h2")).to_contain_text(HOSTILE_LABELS[0])
    expect(tab.locator(".task title").first).to_contain_text(HOSTILE_TASK)
    expect(tab.locator("#table-summary td:first-child")).to_contain_text(HOSTILE_LABELS[1:])


def test_assisted_moves_and_an_overflow_are_explained(visit, tmp_path):
    with ChatServer(reply=solver, fault=lambda messages: "overflow" if len(messages) > 17 else None) as server:
        settings = {"models": "mock", "base_url": server.url, "assist": "explore", "progress": False}
        run = misstep.run(out=tmp_path / "run.db", worlds=[TINY], **settings)
    tab = visit(report(run, out=tmp_path / "page.html")[0], agent="mock", world="drawn", repeat=0, step=2)
    expect(tab.locator(".verdict")).to_contain_text("The assistant made this move")
    expect(tab.locator(".talk")).to_have_text("The model was not asked for this move.")
    tab.keyboard.press("End")
    expect(tab.locator(".verdict")).to_contain_text("overflowed the model's context")
    expect(tab.locator("pre.overflow")).to_be_visible()


def test_the_policy_stops_a_script_that_gets_into_the_page(browser, walk, tmp_path):
    spoiled = tmp_path / "spoiled.html"
    spoiled.write_text(walk.read_text().replace("<main>", "<main><script>document.title = 'ran'</script>"))
    tab = browser.new_page()
    tab.goto(spoiled.as_uri())
    assert tab.title() == "Report on run - misstep"
    tab.close()


def test_an_agents_answers_and_a_models_tool_calls_are_shown(visit, tmp_path):
    class Asker:
        def move(self, history, ask):
            return ask("Which way?")

    with ChatServer(lambda messages: '{"move": "up"}') as server:
        players = {"agents": Asker, "agent_models": "mock", "models": "mock", "reply_style": "tool"}
        run = misstep.run(out=tmp_path / "run.db", base_url=server.url, worlds=[TINY], budget=0.5, **players)
    report(run, out=tmp_path / "page.html")
    tab = visit(tmp_path / "page.html", agent="Asker + mock", world=TINY.id, repeat=0, step=2)
    expect(tab.locator(".talk h3")).to_contain_text(["Reply to the agent", "Sent by the agent"])
    tab = visit(tmp_path / "page.html", agent="mock", world=TINY.id, repeat=0, step=2)
    tab.locator(".talk summary").click()
    headings = ["Tool call", "as the tool's result", "tool on offer", "system", "user", "tool call"]
    expect(tab.locator(".talk h3")).to_contain_text(headings)
