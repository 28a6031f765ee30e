import shutil
from xml.etree import ElementTree

import matplotlib
import pytest

import misstep
from misstep.agents.demo import GRID_AGENTS
from misstep.analysis.summary import estimate
from misstep.api.reporting import read_subject, report
from misstep.api.running import probe
from misstep.reporting.figures import style
from misstep.reporting.map_report import bar_charts, factor_charts, scatter_charts, tables
from misstep.store.editing import editing
from tests.support.fake_models import solver
from tests.support.model_servers import ChatServer
from tests.support.reports import (
    CANARY,
    HOSTILE_LABELS,
    TINY,
    Walker,
    chunks_of,
    drawn_wide,
    figure_names,
    leave_figures_blank,
    legend_of,
    read_csv,
)


def test_the_demo_shows_five_agents_that_differ(demonstration):
    subject = read_subject(demonstration.run)

    def measured(metric):
        return [subject.estimate(rows, metric) for rows in subject.groups.values()]

    assert list(subject.groups) == list(GRID_AGENTS)
    flawless, *flawed, random = measured("success")
    assert all(random.high < one.value < flawless.low for one in flawed)
    assert [one.low > 0.05 for one in measured("exploration_error_rate")] == [False, True, False, True, True]
    assert [one.low > 0.05 for one in measured("exploitation_error_rate")] == [False, False, True, True, True]
    assert "not language models" in demonstration.page.read_text()
    assert figure_names(demonstration.page) == [
        *(
            "overview",
            "failures",
            "episode-lapses",
            "wasted-steps",
            "success-by-error",
            "forced-errors",
            "course",
            "heat-map",
        ),
        *("by-exploration-level", "by-task-level", "success-by-budget"),
    ]


def test_the_demo_can_be_repeated_and_gives_the_same_page(demonstration, cli, tmp_path, monkeypatch):
    shutil.copytree(demonstration.page.parent, tmp_path / "misstep-demo")
    (tmp_path / "misstep-demo" / "report.html").unlink()
    monkeypatch.chdir(tmp_path)
    code, out, _ = cli("demo")
    assert code == 0
    assert all(text in out for text in (*GRID_AGENTS, "not language models", "misstep-demo/report.html"))
    assert (tmp_path / "misstep-demo" / "report.html").read_bytes() == demonstration.page.read_bytes()


def test_one_agent_gets_every_file_and_frontier_for_reference(play, cli, tmp_path):
    settings = {"suite": "small", "limit": 12, "budget": 1.5}
    run, frontier = play(agents="noisy:explore=0.3", **settings), play("frontier", agents="frontier", **settings)
    saved = tmp_path / "saved"
    with matplotlib.rc_context({"text.usetex": True}):  # the caller's settings neither matter nor change
        code, out, err = cli("report", run.path, "--out", tmp_path / "r.html", "--figures", saved, "--tables", saved)
        assert matplotlib.rcParams["text.usetex"]
    assert (code, err) == (0, "")
    assert "r.html" in out
    for name in figure_names(tmp_path / "r.html"):
        assert (saved / f"{name}.pdf").read_bytes().startswith(b"%PDF")
        assert b"/Type3" not in (saved / f"{name}.pdf").read_bytes()
        assert (saved / f"{name}.png").read_bytes().startswith(b"\x89PNG")
        assert ElementTree.parse(saved / f"{name}.svg").getroot().tag.endswith("svg")
        assert f"## {name}\n" in (saved / "captions.md").read_text()
    for shown, source in zip(read_csv(saved / "summary.csv"), (run, frontier), strict=True):
        success = estimate(source.rows(), "success")
        assert 0 < success.value < 1
        assert [float(shown[f"success{end}"]) for end in ("", "_low", "_high")] == pytest.approx(
            [success.value, success.low, success.high]
        )
        assert (shown["rules"], shown["aggregate"]) == ("released", "mean")


def test_the_overview_draws_the_estimates(demonstration):
    subject = read_subject(demonstration.run)
    (chart,) = bar_charts.overview(subject)
    for axes, metric in zip(
        drawn_wide(chart).axes, ("success", "exploration_error_rate", "exploitation_error_rate"), strict=True
    ):
        expected = [estimate(rows, metric).value for rows in subject.groups.values()]
        lengths = [
            sum(bar.get_width() for bar in axes.patches if round(bar.get_center()[1]) == row) for row in range(5)
        ]
        assert lengths == pytest.approx(expected)


def test_a_run_in_progress_is_compared_on_shared_worlds_only(play, tmp_path, monkeypatch):
    leave_figures_blank(monkeypatch)
    play(agents="forgetful", suite="small", limit=6)
    run = play(agents="random", suite="small", limit=3)
    with editing(run.path) as connection:
        connection.execute(
            "UPDATE episodes SET ending = 'interrupted', scores = NULL, moves = 'U', movers = 'A' WHERE key = 9"
        )
    page = report(run, out=tmp_path / "r.html", tables=tmp_path)[0]
    assert [row["episodes"] for row in read_csv(tmp_path / "summary.csv")] == ["2", "2", "2"]
    assert [row["episodes"] for row in read_csv(tmp_path / "all-episodes.csv")] == ["6", "2"]
    assert "1 interrupted episode" in page.read_text()
    assert sum(len(chunk["episodes"]) for chunk in chunks_of(page)[:-1]) == 9 + 2


def test_an_empty_run_says_so(play, tmp_path):
    run = play(agents="random", worlds=[TINY])
    with editing(run.path) as connection:
        connection.execute("DELETE FROM episodes")
    (page,) = report(run, out=tmp_path / "r.html", figures=tmp_path / "figures", tables=tmp_path / "tables")
    assert "Nothing has finished yet" in page.read_text()


def test_runs_with_other_budgets_are_described_and_not_compared(play, tmp_path, monkeypatch):
    leave_figures_blank(monkeypatch)
    runs = [play(name, agents="random", worlds=[TINY], budget=budget) for name, budget in (("short", 1), ("long", 3))]
    written = report(runs, out=tmp_path / "r.html", tables=tmp_path)
    assert [row["condition"] for row in read_csv(tmp_path / "summary.csv")][:2] == ["short: random", "long: random"]
    assert "has different budgets" in written[0].read_text()
    assert tmp_path / "differences.csv" not in written


def test_probes_alone_are_ranked_with_ties(tmp_path):
    agents = ["random", "noisy:explore=0.3,exploit=0.3", "noisy:explore=0.31,exploit=0.31", "frontier"]
    run = probe(agents=agents, probes=150, out=tmp_path / "p.db", progress=False)
    page = report(run, out=tmp_path / "r.html", tables=tmp_path)[0]
    ranks = read_csv(tmp_path / "probe-ranks.csv")
    assert [(row["rank"], row["condition"][:5]) for row in ranks] == [
        ("1", "front"),
        ("2", "noisy"),
        ("2", "noisy"),
        ("4", "rando"),
    ]
    assert ranks[1]["tied_with"] == ranks[2]["condition"]
    assert figure_names(page) == ["lapses", "lapse-by-age"]


def test_assisted_runs_show_gains_moves_taken_over_and_the_gap(play):
    run = play(
        agents="noisy:explore=0.9,exploit=0", assist=["none", "explore", "exploit", "both"], suite="small", limit=16
    )
    subject = read_subject(run)
    (sheet,) = tables.assists(subject)
    _, explore, exploit, both = ([*row[1:]] for row in sheet.rows)
    assert (explore[0], explore[2].starred, exploit[2].starred) == ("explore", True, False)
    assert explore[3].value > 0.5 > exploit[3].value
    assert both[5].value == pytest.approx(1 - both[1].value)
    assert [chart.name for chart in bar_charts.assists(subject)] == ["assists"]
    assert not list(scatter_charts.links(subject))  # one agent, since assisted successes are not its own


class Contrary:
    def move(self, history):
        return "X" if history.latest.step > 3 else history.rng.choice(history.latest.legal_moves)


def test_an_agent_that_is_worse_than_chance_is_called_so(play, tmp_path, monkeypatch):
    leave_figures_blank(monkeypatch)
    page = report(play(agents=Contrary, suite="small", limit=10), out=tmp_path / "r.html", tables=tmp_path)[0]
    assert "<b>Contrary</b> is worse than chance: its exploration lapse" in page.read_text()
    (row,) = read_csv(tmp_path / "episode-lapses.csv")
    assert float(row["exploration_lapse_low"]) > 1


def test_the_layout_study_gets_its_heat_map(play):
    subject = read_subject(play(agents="frontier", study="layout", limit=9))
    (chart,) = factor_charts.heat_maps(subject)
    assert chart.title == "By task density and corridor width"
    assert [label.get_text() for label in drawn_wide(chart).axes[0].get_yticklabels()] == [
        "frontier",
        "0.05",
        "0.1",
        "0.2",
    ]
    assert subject.frontier == "frontier"


def test_a_factor_is_drawn_only_over_conditions_that_differ_in_it_alone(play):
    with ChatServer(reply=solver) as server:
        settings = {"models": "mock", "base_url": server.url, "worlds": [TINY]}
        two = play("two", strategy=["base", "explore"], **settings)
        confounded = play("confounded", strategy="balance", memory="summary", **settings)
        third = play("third", strategy="balance", **settings)
    for other, levels in ((confounded, ["base", "explore"]), (third, ["base", "explore", "balance"])):
        subject = read_subject([two, other])
        charts = {chart.name: chart for chart in factor_charts.others(subject)}
        assert list(charts) == ["by-strategy"]
        assert legend_of(charts["by-strategy"]) == [f"strategy: {level}" for level in levels]
    (chart,) = scatter_charts.cost(subject)
    assert [axes.get_xlabel() for axes in drawn_wide(chart).axes] == [
        "Output tokens an episode"
    ]  # its price is unknown


def test_dozens_of_long_names_stay_apart_and_inside_the_figures(play):
    names = [f"{'a-long-name/' * 9}{number}{'/and-more' * 5}" for number in range(34)]
    subject = read_subject(play(agents=["random"] * len(names), label=names, worlds=[TINY]))
    assert len(set(style.labels(names))) == len(names)
    with style.styled():
        charts = list(bar_charts.overview(subject))
        assert [len(drawn_wide(chart).axes[0].get_yticks()) for chart in charts] == [12, 11, 11]
        figure = drawn_wide(charts[1])
        figure.arrange()
        box = figure.get_tightbbox()
        assert box.x0 >= 0 and box.x1 <= style.WIDTH
        assert all(axes.get_position().width > 0.1 for axes in figure.axes)


def test_names_stay_text_in_every_format(hostile):
    folder, *_ = hostile
    page = (folder / "page.html").read_text()
    assert "<b>mock" not in page and "<h1>x" not in page and "<img src=x" not in page
    assert page.count(CANARY) == 2  # in the data, and for the reader
    assert "'=cmd|' /C calc'!A0" in [row["condition"] for row in read_csv(folder / "summary.csv")]
    latex, markdown = (folder / "summary.tex").read_text(), (folder / "summary.md").read_text()
    assert r"\$\textbackslash{}frac\{x\$ \& 5\%\_\#\textasciicircum{}\textasciitilde{} & " in latex
    assert r"| \_under \[x\](y) \*z\*  " in markdown
    assert r"| =cmd\|' /C calc'\!A0  " in markdown
    with style.styled():
        figure = style.new_panels(1, 1)[0]
        style.add_legend(figure, [(name, style.key(0)) for name in HOSTILE_LABELS])
        drawn = ElementTree.fromstring(style.render(figure, "svg", for_page=True))
    assert set(HOSTILE_LABELS) <= {node.text for node in drawn.iter()}


@pytest.mark.parametrize(
    ("name", "step", "start"), [("e.png", 0, b"\x89PNG"), ("e.pdf", 4, b"%PDF"), ("e.SVG", 16, b"<?xml")]
)
def test_an_episode_is_saved_as_an_image(play, cli, tmp_path, name, step, start):
    run = play(agents=Walker, label=r"$\frac{x$ or $5", worlds=[TINY])
    assert cli("report", run.path, "--episode", 1, "--step", step, "--image", tmp_path / name).code == 0
    assert (tmp_path / name).read_bytes().startswith(start)


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("inputs")
    for name, rules in (("run", "released"), ("written", "written")):
        misstep.run(out=folder / f"{name}.db", agents=Walker, worlds=[TINY], rules=rules, progress=False)
    (folder / "notes.txt").write_text("These are notes, and long enough to have a header.")
    return folder


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("run.db", "name the page with --out"),
        ("--out r.html", "one or more run files"),
        ("missing.db --out r.html", "no such run file"),
        ("notes.txt --out r.html", "not a run file"),
        ("run.db --out run.db", "is a run file, and would be overwritten"),
        ("run.db --out .", "is a folder"),
        ("run.db --out r.html --figures notes.txt", "is a file. Name a folder"),
        ("run.db --out r.html --aggregate means", "Did you mean 'mean'"),
        ("run.db written.db --out r.html", "Choose one with --rules"),
        ("run.db --out r.html --episode 1", "both --episode N and --image FILE"),
        ("run.db --out r.html --only walker", "Did you mean 'Walker'"),
        ("run.db --out r.html --by memry", "Did you mean 'memory'"),
        ("run.db --out r.html --baseline walker", "Did you mean 'Walker'"),
        ("run.db --out r.html --name walker=W", "Did you mean 'Walker'"),
        ("run.db --out r.html --name Walker", "LABEL=NAME"),
        ("run.db --episode 1 --image e.gif", "must end in .png"),
        ("run.db --out r.html --episode 3 --image e.png", "no episode 3"),
        ("run.db --episode 1 --step 17 --image e.png", "steps run from 0 to 16"),
    ],
)
def test_bad_input_is_refused_before_anything_is_written(inputs, cli, tmp_path, monkeypatch, arguments, message):
    shutil.copytree(inputs, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    code, out, err = cli("report", *arguments.split())
    assert (code, out) == (2, "")
    assert message in err
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before
