import json
import zlib
from dataclasses import replace
from urllib.parse import urlencode

import pytest

import misstep
from misstep.api.demo import demo
from misstep.api.reporting import report
from misstep.envs.grid.world import Task
from tests.support.browser import chromium
from tests.support.fake_models import erratic
from tests.support.model_servers import ChatServer, Reply
from tests.support.reports import CANARY, HOSTILE_LABELS, HOSTILE_REPLY, HOSTILE_TASK, TINY


@pytest.fixture
def play(tmp_path):
    return lambda name="run", **settings: misstep.run(out=tmp_path / f"{name}.db", progress=False, **settings)


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import expect

    expect.set_options(timeout=20_000)
    with chromium() as started:
        yield started


@pytest.fixture
def visit(browser):
    """Opens a page at a link. The test fails on a console message, a dialog box or a request."""
    context, trouble = browser.new_context(viewport={"width": 1200, "height": 800}), []

    def opened(path, **link):
        tab = context.new_page()
        for event in ("console", "pageerror", "dialog"):
            tab.on(event, lambda what: trouble.append(what))
        tab.on("request", lambda sent: sent.url.startswith((path.as_uri(), "data:")) or trouble.append(sent.url))
        tab.goto(f"{path.as_uri()}#{urlencode(link)}")
        return tab

    yield opened
    context.close()
    assert trouble == []


@pytest.fixture(scope="session")
def demonstration(tmp_path_factory):
    return demo(out=tmp_path_factory.mktemp("demo"), progress=False)


@pytest.fixture(scope="session")
def hostile(tmp_path_factory):
    """A mock model's run and a scripted one, where every name and reply tries to be code: (folder, run, requests)."""
    folder = tmp_path_factory.mktemp("hostile")
    tasks = Task(HOSTILE_TASK, (3, 1)), Task("G", (0, 1), ((HOSTILE_TASK,),))
    world = replace(TINY, id="<w&1>#$x$", tasks=tasks, canary=CANARY)

    def reply(messages):
        move = zlib.crc32(json.dumps(messages).encode()) % 7
        return Reply(HOSTILE_REPLY if move == 0 else erratic(messages), thinking=HOSTILE_REPLY)

    with ChatServer(reply=reply) as server:
        model = misstep.Model("mock", label=HOSTILE_LABELS[0], base_url=server.url, price=(1, 2))
        settings = {"memory": ["none", "summary"], "history": "3", "concurrency": 1}
        run = misstep.run(out=folder / "mock.db", models=model, worlds=[world], progress=False, **settings)
    scripted = {"agents": ["random"] * len(HOSTILE_LABELS[1:]), "label": HOSTILE_LABELS[1:]}
    other = misstep.run(out=folder / "scripted.db", worlds=[world], progress=False, **scripted)
    report([run, other], out=folder / "page.html", tables=folder, title="</title><h1>x")
    return folder, run, server.requests
