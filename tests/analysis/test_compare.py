"""The public functions and the command, on real runs."""

import json
import logging
import shutil

import pandas
import pytest

import misstep
from misstep import compare, summarize
from misstep.analysis.metrics import HEADLINE
from misstep.analysis.tally import tally
from tests.support.rows import outcomes, probes

AGENTS = ["frontier", "sweep", "noisy:explore=0.3,exploit=0.3", "forgetful", "random"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs")
    misstep.run(agents=AGENTS, suite="paper", repeats=2, out=folder / "all.db")
    for name, agent in (("old", "frontier"), ("same", "frontier"), ("near", "sweep"), ("bad", "random")):
        misstep.run(agents=agent, label="mine", suite="paper", out=folder / f"{name}.db")
    misstep.run(agents="frontier", label="mine", suite="paper", budget=5, out=folder / "long.db")
    misstep.run(agents="frontier", label="mine", suite="paper", rules="written", out=folder / "written.db")
    return folder


@pytest.fixture(autouse=True)
def _in_folder(folder, monkeypatch):
    monkeypatch.chdir(folder)


def lines(result):
    return [json.loads(line, parse_constant=pytest.fail) for line in result.out.splitlines()]


def test_a_path_a_run_rows_and_a_frame_give_one_summary():
    run = misstep.Run("all.db")
    expected = summarize("all.db").rows()
    for source in (run, run.rows(), list(run.rows()), run.frame()):
        assert summarize(source).rows() == expected
    assert compare(run.frame()).differences == compare(run.rows()).differences == compare(run).differences


def test_exported_files_give_the_same_summary(tmp_path):
    expected = summarize("all.db").frame()
    for name in ("rows.csv", "rows.parquet"):
        misstep.export("all.db", tmp_path / name)
    as_text = {"cases": str, "errors": str}
    for frame in (
        pandas.read_csv(tmp_path / "rows.csv", dtype=as_text),
        pandas.read_parquet(tmp_path / "rows.parquet"),
    ):
        pandas.testing.assert_frame_equal(summarize(frame).frame(), expected)


def test_the_means_are_those_that_a_run_prints():
    printed = tally(misstep.Run("all.db").rows(), "condition")
    for one in summarize("all.db", metrics=[*HEADLINE, "wasted_share"]):
        assert one.value == pytest.approx(printed[one.group["condition"]].mean(one.metric))


def test_pooled_rates_are_what_pandas_gives():
    sums = misstep.Run("all.db").frame().groupby(["agent", "task_level"]).sum(numeric_only=True)
    found = summarize("all.db", by=["agent", "task_level"], metrics="union_error_rate", aggregate="pooled").frame()
    expected = sums.union_errors / sums.steps
    assert found.set_index(["agent", "task_level"]).value.to_dict() == pytest.approx(expected.to_dict())


def test_forced_and_avoidable_errors_add_up_and_a_random_agent_is_at_chance():
    value = {one.metric: one.value for one in summarize("all.db") if one.group["condition"] == "random"}
    assert value["forced_error_rate"] + value["avoidable_error_rate"] == pytest.approx(value["union_error_rate"])
    assert value["union_error_rate"] == pytest.approx(value["chance_union_error_rate"], abs=0.02)


def test_compare_prints_findings_tables_and_the_method(cli):
    result = cli("compare", "all.db", "--details")
    assert result.code == 0
    for words in (
        "frontier and sweep tie for the highest success",
        "case 4 error",
        "equal prefixes",
        "R² = ",
        "Rules: released. Aggregation: mean",
    ):
        assert words in result.out


def test_json_lines_say_their_kind_rules_and_aggregation(cli):
    found = lines(cli("compare", "all.db", "--json", "--aggregate", "pooled", "--rules", "written"))
    assert {line["kind"] for line in found} == {"summary", "difference", "rank", "link", "noise", "answer"}
    assert {(line["rules"], line["aggregate"]) for line in found} == {("written", "pooled")}


def test_a_property_of_the_world_splits_the_summary():
    found = compare("all.db", by="task_level", metrics="success", only=["frontier", "random"])
    assert len(found.summary) == 2 * 3
    assert [(one.condition, one.baseline) for one in found.differences] == [("random", "frontier")]


def test_a_factor_is_compared_across_agents_on_the_worlds_that_all_finished():
    rows = [
        row
        for agent, memory, pattern in (
            ("a", "off", "0000"),
            ("a", "on", "1111"),
            ("b", "off", "11"),
            ("b", "on", "1100"),
        )
        for row in outcomes(f"{agent} {memory}", pattern, agent=agent, memory=memory)
    ]
    found = compare(rows, by="memory", metrics="success", baseline="off")
    assert [(one.condition, one.difference, one.n) for one in found.differences] == [("on", 0.5, 2)]
    assert "Only 2 of 4 worlds" in found.warnings[0]


@pytest.mark.parametrize(
    ("new", "code", "verdict"), [("same.db", 0, "no_worse"), ("bad.db", 1, "worse"), ("near.db", 3, "inconclusive")]
)
def test_the_gate_across_two_files_of_one_label(cli, new, code, verdict):
    for arguments in (
        ["old.db", new, "--baseline", "./old.db"],
        [new, "--baseline", "old.db"],
        [new, "old.db", "--baseline", "old"],
    ):
        result = cli("compare", *arguments, "--metric", "success", "--margin", 0.05, "--json")
        (line,) = lines(result)
        assert (result.code, line["verdict"], line["baseline"]) == (code, verdict, "old: mine")


def test_a_reference_agent_is_not_averaged_into_one_level_of_a_factor():
    rows = [
        *outcomes("a alone", "0" * 9, agent="a", assist="none"),
        *outcomes("a helped", "1" * 9, agent="a", assist="explore"),
        *outcomes("frontier", "1" * 9, assist="none"),
    ]
    found = compare(rows, by="assist", metrics="success")
    assert [one.difference for one in found.differences] == [1]
    assert "frontier" in found.warnings[0]
    assert compare(rows).findings[1].startswith("frontier is higher than a alone")


def test_the_gate_within_one_file_gives_the_worst_verdict(cli):
    result = cli("compare", "all.db", "--baseline", "frontier", "--margin", 0.2)
    assert result.code == 1
    assert "No worse: sweep against frontier" in result.out
    assert "Worse: random against frontier" in result.out
    assert cli("compare", "all.db", "--baseline", "frontier", "--only", "sweep", "--margin", 0.2).code == 0


def test_a_file_against_itself_passes_condition_by_condition(tmp_path):
    copy = shutil.copy("all.db", tmp_path / "all.db")
    for runs in (["all.db", "all.db"], ["all.db", copy]):
        found = compare(runs, baseline="all.db", metrics=HEADLINE, margin=0)
        assert (found.verdict, len(found.frame())) == ("no_worse", len(AGENTS) * 3)


def test_probes_are_compared_and_gated_beside_episodes():
    rows = [*probes("old", 0.1), *probes("new", 1), *outcomes("old", "1" * 99), *outcomes("new", "1" * 99)]
    assert {one.metric for one in compare(rows).differences} >= {"success", "mixed_lapse"}
    assert compare(rows, baseline="old", margin=0.1).verdict == "no_worse"
    assert compare(pandas.DataFrame(rows)).differences == compare(rows).differences
    assert compare(rows, baseline="old", metrics="mixed_lapse", margin=0.1).verdict == "worse"


def test_a_baseline_without_a_margin_says_that_it_is_no_gate(cli):
    result = cli("compare", "bad.db", "--baseline", "old.db")
    assert result.code == 0
    assert "bad: mine is lower than old: mine on success" in result.out
    assert "--margin" in result.err


def test_summarize_logs_its_warnings(caplog):
    with caplog.at_level(logging.WARNING, "misstep"):
        summarize(["old.db", "long.db"], metrics="success")
    assert "different budgets" in caplog.text


def test_names_stay_text(cli, tmp_path):
    misstep.run(
        agents=["frontier", "sweep"], label=["[bold]a[/bold]", "b"], suite="paper", limit=4, out=tmp_path / "r.db"
    )
    assert cli("compare", tmp_path / "r.db").out.count("[bold]a[/bold]") >= 3


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("", "at least one run file"),
        ("missing.db", "missing.db"),
        ("old.db --baseline missing.db --margin 0.1", "missing.db"),
        ("all.db --margin 0.1", "needs a baseline"),
        ("all.db --baseline fronteir --margin 0.1", "Did you mean 'frontier'"),
        ("all.db --metric sucess", "Did you mean 'success'"),
        ("all.db --metric exploration_lapse", "misstep probe"),
        ("all.db --by memroy", "Did you mean 'memory'"),
        ("all.db --only randm", "Did you mean 'random'"),
        ("old.db --baseline old.db --margin 0.1", "the only run"),
        ("old.db --baseline mine --margin 0.1", "nothing to compare"),
        ("old.db --baseline all.db --margin 0.1", "has no condition 'mine'"),
        ("old.db long.db", "different budgets"),
        ("long.db --baseline old.db --margin 0.1", "different budgets"),
        ("old.db written.db", "different rules"),
    ],
)
def test_bad_input_exits_2_with_the_fix(cli, arguments, message):
    result = cli("compare", *arguments.split())
    assert (result.code, result.out) == (2, "")
    assert message in result.err


@pytest.mark.slow
def test_the_published_rates_come_out_of_scored_walks(shared_data):
    data = shared_data / "explo2"
    published = json.loads((data / "v2-published.json").read_text())["six_decimals"]
    worlds = {world.id: world for world in misstep.worlds(worlds=data / "v2-maps.jsonl.gz")}
    rows = [
        row | {"setting": str(worlds[row["world_id"]].setting), "graph_id": worlds[row["world_id"]].graph_id}
        for row in misstep.score(data / "v2-walks.jsonl.gz", worlds.values())
    ]
    found = compare(rows, by="policy", metrics=HEADLINE[1:])
    values = {(one.group["policy"], one.metric): one.value for one in found.summary}
    expected = {(one["policy"], one["metric"]): one["mean"] for one in published if one["alpha"] == 10}
    assert len(expected) >= 10
    assert {key: values[key] for key in expected} == pytest.approx(expected, abs=5e-7)
    assert {one.clusters for one in found.summary if one.metric == "exploration_error_rate"} == {50}


@pytest.mark.parametrize(
    "line",
    [
        "all.db --only frontier random --metric success steps",
        "--only frontier random --metric success steps all.db",
        "--only frontier --only random all.db --metric success --metric steps",
    ],
)
def test_a_list_flag_takes_several_values_or_is_repeated_and_leaves_the_run_file(cli, line):
    found = lines(cli("compare", *line.split(), "--json"))
    assert [(one["condition"], one["metric"]) for one in found if one["kind"] == "difference"] == [
        ("random", "success"),
        ("random", "steps"),
    ]
