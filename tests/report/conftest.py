import gzip
import json
import zlib
from dataclasses import replace
from functools import cache
from pathlib import Path
from urllib.parse import urlencode

import pytest

import misstep
from misstep.api.demo import demo
from misstep.api.reporting import report
from misstep.envs.grid.world import Task
from tests.support.browser import chromium
from tests.support.fake_models import erratic
from tests.support.model_servers import ChatServer, Reply
from tests.support.reports import CANARY, HOSTILE_LABELS, HOSTILE_REPLY, HOSTILE_TASK, SHOP, TINY, unplanned_rows


@pytest.fixture
def play(tmp_path):
    return lambda name="run", **settings: misstep.run(out=tmp_path / f"{name}.db", progress=False, **settings)


@pytest.fixture(scope="module")
def browser():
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
        settings = {"memory": ["none", "summary"], "history": "3", "concurrency": 1, "carry_reasoning": "on"}
        run = misstep.run(out=folder / "mock.db", models=model, worlds=[world], progress=False, **settings)
    scripted = {"agents": ["random"] * len(HOSTILE_LABELS[1:]), "label": HOSTILE_LABELS[1:]}
    other = misstep.run(out=folder / "scripted.db", worlds=[world], progress=False, **scripted)
    report([run, other], out=folder / "page.html", tables=folder, title="</title><h1>x")
    return folder, run, server.requests


@pytest.fixture(scope="session")
def pages(tmp_path_factory, request):
    """Gives the page of each kind of report, made once, with its runs and tables beside it."""

    def assisted(folder):
        settings = {"assist": ["none", "explore", "exploit", "both"], "suite": "small", "limit": 16}
        return misstep.run(out=folder / "run.db", agents="noisy:explore=0.9,exploit=0", **settings)

    def probes(folder):
        return misstep.probe(agents=["forgetful:k=8", "random"], probes=90, out=folder / "run.db")

    def alfworld(folder):
        with gzip.open(Path(__file__).parents[1] / "fixtures" / "alfworld-engine.jsonl.gz") as lines:
            misstep.score([json.loads(line) for line in lines][:12], env="alfworld", out=folder / "run.db")
        return folder / "run.db"

    def two_environments(folder):
        with ChatServer(reply=lambda messages: '{"action": "fly"}') as server:
            shop = misstep.run(out=folder / "shop.db", models="mock", base_url=server.url, worlds=SHOP, budget=0.3)
        return [shop, misstep.run(out=folder / "grid.db", agents="random", worlds=[TINY])]

    makers = {"assisted": assisted, "probes": probes, "ALFWorld": alfworld, "two environments": two_environments}

    @cache
    def page(kind):
        if kind == "demo":
            return request.getfixturevalue("demonstration").page
        if kind == "factor":
            return request.getfixturevalue("hostile")[0] / "page.html"
        folder = tmp_path_factory.mktemp("page")
        runs = unplanned_rows() if kind == "unplanned" else makers[kind](folder)
        return report(runs, out=folder / "page.html", tables=folder)[0]

    return page


@pytest.fixture(params=["demo", "factor", "assisted", "probes", "ALFWorld", "two environments", "unplanned"])
def any_page(request, pages):
    return pages(request.param)
