import json
from urllib.parse import urlencode

import pytest

import misstep
from misstep.api.demo import diagnose_support_agents
from tests.support.browser import chromium
from tests.support.log_pages import AWKWARD_LOGS, AWKWARD_REFERENCES


@pytest.fixture(scope="session")
def support(tmp_path_factory):
    """The folder with the logs, the run file and the page of the demo's tool-calling agents."""
    folder = tmp_path_factory.mktemp("support")
    diagnose_support_agents(folder)
    return folder


@pytest.fixture(scope="session")
def awkward(tmp_path_factory):
    """A folder whose `run.db` and `page.html` hold the awkward logs, and one that cannot be read."""
    folder = tmp_path_factory.mktemp("awkward")
    unreadable = {"id": "garbled", "agent": "plain", "steps": [{"what": "is this"}]}
    for name, records in (("logs", [*AWKWARD_LOGS, unreadable]), ("references", AWKWARD_REFERENCES)):
        (folder / f"{name}.jsonl").write_text("".join(f"{json.dumps(record)}\n" for record in records))
    misstep.score(folder / "logs.jsonl", references=folder / "references.jsonl", out=folder / "run.db")
    misstep.report(folder / "run.db", out=folder / "page.html", title="</title><h1>x")
    return folder


@pytest.fixture(scope="module")
def browser():
    with chromium() as started:
        yield started


@pytest.fixture
def visit(browser):
    """Opens a page at a link. The test fails on a console message, a dialog box or a request."""
    context, trouble = browser.new_context(), []

    def opened(path, width=1280, **link):
        tab = context.new_page()
        tab.set_viewport_size({"width": width, "height": 800})
        for event in ("console", "pageerror", "dialog"):
            tab.on(event, lambda what: trouble.append(what))
        tab.on("request", lambda sent: sent.url.startswith((path.as_uri(), "data:")) or trouble.append(sent.url))
        tab.goto(path.as_uri() + (f"#{urlencode(link)}" if link else ""))
        tab.wait_for_selector(".pane" if "task" in link else "#count:not(:empty)", state="attached")
        return tab

    yield opened
    context.close()
    assert trouble == []
