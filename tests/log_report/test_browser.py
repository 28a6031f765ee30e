"""The page of diagnosed logs, used in Chromium."""

import pytest
from playwright.sync_api import expect

import misstep
from tests.support.log_pages import LONG_NAME, LONG_RESULT, MARKUP

pytestmark = pytest.mark.slow

ROWS = "#task-table tbody tr"
CLIPPED = """() => [...document.querySelectorAll(document.querySelector("#viewer[open]") ? "#viewer *" : "body *")]
    .filter((node) => node.checkVisibility() && !node.closest("select, svg"))
    .filter((node) => node.getBoundingClientRect().right > innerWidth + 1
        || (node.clientWidth && node.scrollWidth > node.clientWidth + 1 && !node.matches("input, .entries")))
    .map((node) => node.outerHTML.slice(0, 100))"""
TOO_SMALL = """() => [...document.querySelectorAll(":is(nav, main, #viewer) :is(a, button, select, summary, label)")]
    .filter((node) => node.checkVisibility() && Math.min(node.offsetWidth, node.offsetHeight) < 44)
    .map((node) => node.outerHTML.slice(0, 100))"""


@pytest.fixture(scope="module")
def rows(support):
    return list(misstep.Run(support / "diagnosis.db").rows())


@pytest.fixture
def page(support):
    return support / "diagnosis.html"


def first_failure(rows, agent):
    return next(row["world_id"] for row in rows if row["agent"] == agent and not row["success"])


def test_each_count_matches_the_rows_and_lists_its_episodes(visit, page, rows):
    tab = visit(page)
    links = tab.locator(".causes a").all()
    expected = [
        sum((row["agent"], row["diagnosis"], row["success"]) == (agent, cause, success) for row in rows)
        for agent in ("careful", "impatient", "sloppy")
        for cause in ("never_found", "not_used", "all_met")
        for success in (False, True)
    ]
    assert [int(link.locator("b").inner_text()) for link in links] == list(filter(None, expected))
    for link, number in zip(links, filter(None, expected), strict=True):
        link.click()
        expect(tab.locator("#count")).to_have_text(f"{number} of 120 episodes, on {number} tasks")
        expect(tab.locator("#count")).to_be_in_viewport()


def test_a_miss_lists_its_episodes(visit, page, rows):
    tab = visit(page)
    tab.get_by_role("link", name="refund: wrong amount").click()
    expect(tab.locator("#task-table tbody b")).to_have_text(
        [row["world_id"] for row in rows if row["diagnosis"] == "not_used"]
    )
    tab.click("#clear")
    expect(tab.locator("#count")).to_have_text("120 episodes, on 40 tasks")
    tab.click("#more")
    expect(tab.locator(ROWS)).to_have_count(120)


def test_search_and_filters_survive_a_reload(visit, page, rows):
    tab = visit(page)
    tab.fill("[name=search]", "REFUND-07")
    expect(tab.locator(ROWS)).to_have_count(3)
    tab.fill("[name=search]", "could not find an order")
    expect(tab.locator("#count")).to_have_text("No episode matches.")
    tab.check("[name=logs]")
    gave_up = sum(row["ending"] == "gave_up" for row in rows)
    expect(tab.locator(ROWS)).to_have_count(gave_up)
    tab.reload()
    expect(tab.locator(ROWS)).to_have_count(gave_up)
    tab.select_option("[name=group]", "sloppy")
    expect(tab.locator("#count")).to_have_text("No episode matches.")


def test_back_leaves_an_episode_in_one_press_and_close_leaves_no_dead_press(visit, page):
    tab = visit(page)
    tab.locator(".causes .not_used a").click()
    listed = tab.url
    for leave in (tab.go_back, lambda: tab.click("#close"), lambda: tab.keyboard.press("Escape")):
        tab.locator(f"{ROWS} a").nth(9).scroll_into_view_if_needed()
        scrolled = tab.evaluate("scrollY")
        tab.locator(f"{ROWS} a").nth(9).click()
        tab.get_by_role("link", name="The nearest miss").click()
        title = tab.inner_text("#viewer-title")
        tab.click("#next")
        expect(tab.locator("#viewer-title")).not_to_have_text(title)
        expect(tab.locator(".pane header")).to_contain_text("found, not used")
        leave()
        expect(tab.locator("#viewer")).to_be_hidden()
        assert (tab.url, tab.evaluate("scrollY")) == (listed, scrolled)
    tab.go_back()
    expect(tab.locator("#count")).to_have_text("120 episodes, on 40 tasks")


def test_a_link_opens_its_step_and_closes_to_the_page(visit, page, rows):
    tab = visit(page, task=first_failure(rows, "sloppy"), agent="sloppy", repeat=0)
    tab.get_by_role("link", name="Step 2", exact=True).click()
    tab.reload()
    expect(tab.locator(".current h4")).to_contain_text("Step 2")
    tab.click("#close")
    expect(tab.locator("h1")).to_be_in_viewport()
    expect(tab.locator("#viewer")).to_be_hidden()
    tab.goto(f"{page.as_uri()}#task=gone&agent=sloppy&repeat=0")
    expect(tab.locator("#broken-link")).to_be_visible()


def test_two_agents_stand_side_by_side(visit, page, rows):
    tab = visit(page, task=first_failure(rows, "impatient"), agent="impatient", repeat=0)
    expect(tab.locator(".unseen code")).to_be_visible()
    order = tab.inner_text(".unseen code")
    tab.select_option("#beside", label="careful (succeeded)")
    expect(tab.locator(".pane header h3")).to_contain_text(["impatient", "careful"])
    tab.get_by_role("link", name="Found at step 2.").click()
    tab.reload()
    expect(tab.locator(".pane + .pane .current mark")).to_have_text(order)
    left, right = (pane.bounding_box() for pane in tab.locator(".pane").all())
    assert (left["y"], left["width"]) == (right["y"], pytest.approx(right["x"]))


@pytest.mark.parametrize("width", [390, 1280])
def test_a_need_leads_to_its_evidence_and_its_nearest_miss(visit, awkward, width):
    tab = visit(awkward / "page.html", width, task="long", agent="plain", repeat=0)
    expect(tab.locator(".difference")).to_have_text("amountexpected5given9")
    tab.get_by_role("link", name="Found at step 1.").click()
    expect(tab.locator(".entry mark")).to_have_text("ZX-4471")
    expect(tab.locator(".entry mark")).to_be_in_viewport()
    result = tab.locator(".current .result .body")
    assert "Error: the end" in result.inner_text() and "line 100" not in result.inner_text()
    for fold in result.locator("summary").all():
        fold.click()
    assert "".join(result.locator(".text").all_inner_texts()) == LONG_RESULT
    tab.get_by_role("link", name="The nearest miss is at step 2.").click()
    expect(tab.locator(".current .call")).to_contain_text("amount: 9")
    expect(tab.locator(".current .call")).to_be_in_viewport()


def test_a_loop_alarm_leads_to_its_step(visit, awkward):
    tab = visit(awkward / "page.html")
    tab.get_by_role("link", name="1 of 6 episodes raised a loop alarm.").click()
    expect(tab.locator(ROWS)).to_have_count(1)
    tab.locator(f"{ROWS} .diagnosis").click()
    expect(tab.locator(".pane header")).to_contain_text("Outcome unknown")
    tab.get_by_role("link", name="again and again").click()
    expect(tab.locator(".current h4")).to_contain_text("loop alarm")


def test_text_from_logs_stays_text(visit, awkward):
    tab = visit(awkward / "page.html")
    expect(tab.locator("h1")).to_have_text("</title><h1>x")
    tab.locator("#task-table").get_by_role("link", name=MARKUP).click()
    expect(tab.locator("#viewer-title")).to_have_text(f"Task {MARKUP}")
    expect(tab.locator(".result")).to_contain_text(f"{MARKUP}\\x1b[31m")
    assert tab.locator("img").count() == 0


@pytest.mark.parametrize("width", [390, 1280])
def test_nothing_is_clipped_and_a_finger_can_hit_every_control(visit, page, awkward, width):
    side_by_side = {"task": "long", "agent": "plain", "repeat": 0, "beside": LONG_NAME, "besideRepeat": 0}
    hostile = {"task": MARKUP, "agent": MARKUP, "repeat": 0}
    for path, link in [(page, {}), *((awkward / "page.html", link) for link in ({}, side_by_side, hostile))]:
        tab = visit(path, width, **link)
        tab.evaluate("document.querySelectorAll('details').forEach((node) => (node.open = true))")
        assert tab.evaluate(CLIPPED) == []
        assert width > 390 or tab.evaluate(TOO_SMALL) == []


def test_dark_mode_reaches_an_open_episode(visit, awkward):
    tab = visit(awkward / "page.html", task="long", agent="plain", repeat=0)
    tab.emulate_media(color_scheme="dark")
    brightness = "(node, name) => getComputedStyle(node)[name].match(/\\d+/g).slice(0, 3).map(Number)"
    for selector in ("#viewer", ".result .body", ".entry mark"):
        node = tab.locator(selector).first
        assert max(node.evaluate(brightness, "backgroundColor")) < 128 < min(node.evaluate(brightness, "color"))
