"""Figures, stars and sentences, against sums that are made here from the exported rows."""

import json
import re
from collections import Counter
from itertools import combinations

import numpy as np
import pytest

import misstep
from misstep.api.reporting import read_subject, report
from misstep.errors import InputError
from misstep.reporting.figures import style
from misstep.reporting.map_report import bar_charts, scatter_charts
from misstep.reporting.map_report.opening import Introduction
from misstep.reporting.map_report.writing import items_of
from tests.support.reports import SHOP, drawn_wide, read_csv, unplanned_rows
from tests.support.rows import episode, lapsing


class Clumsy:
    """It asks for what is not there, and otherwise moves at random."""

    def move(self, history):
        return history.rng.choice(["fly", "fly", "swim", *history.latest.exits])


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    """A run in the shop, and its rows by agent as `export` writes them."""
    folder = tmp_path_factory.mktemp("exported")
    run = misstep.run(out=folder / "run.db", agents=[Clumsy, "random", "noisy:explore=0.4"], worlds=SHOP, repeats=6)
    misstep.export(run.path, out=folder / "rows.jsonl")
    rows = [json.loads(line) for line in (folder / "rows.jsonl").read_text().splitlines()]
    return read_subject(run, aggregate="pooled"), grouped(rows)


def grouped(rows):
    return {
        name: [row for row in rows if row["condition"] == name]
        for name in dict.fromkeys(row["condition"] for row in rows)
    }


def ratio(rows, amount, whole):
    return sum(row[amount] for row in rows) / sum(row[whole] for row in rows)


def bars_of(axes, row):
    return [bar.get_width() for bar in axes.patches if round(bar.get_center()[1]) == row]


def test_the_bars_are_the_rows_sums(exported):
    subject, groups = exported
    success, exploring, _ = drawn_wide(next(bar_charts.overview(subject))).axes
    (endings,) = drawn_wide(next(bar_charts.failures(subject))).axes
    lapses = drawn_wide(next(bar_charts.episode_lapses(subject))).axes[0]
    for place, rows in enumerate(groups.values()):
        types = [
            ratio(rows, f"exploration_{kind}_errors", "exploration_eligible_steps")
            for kind in ("refused", "stayed", "wrong_way")
        ]
        assert bars_of(exploring, place) == pytest.approx([share for share in types if share])
        assert (
            exploring.texts[place].get_text()
            == f"{ratio(rows, 'exploration_errors', 'exploration_eligible_steps'):.3f}"
        )
        assert bars_of(success, place) == pytest.approx([np.mean([row["success"] for row in rows])])
        assert bars_of(lapses, place) == pytest.approx(
            [ratio(rows, "exploration_choice_errors", "exploration_chance_errors")]
        )
        causes = Counter(row["failure_cause"] for row in rows)
        assert sorted(bars_of(endings, place)) == pytest.approx(sorted(times / len(rows) for times in causes.values()))
    assert len(bars_of(exploring, 0)) == 2


def test_the_sentences_and_the_refused_commands_are_the_rows_counts(exported, tmp_path):
    subject, groups = exported
    text = " ".join(Introduction(subject).findings)
    for name, rows in groups.items():
        causes = [row["failure_cause"] for row in rows if not row["success"]]
        assert (f"{name} failed {len(causes)} episode" in text) == bool(set(causes) - {"unclear"})
    best = max(np.mean([row["success"] for row in rows]) for rows in groups.values())
    assert f"the highest success, at {best:.1%}" in text
    clumsy = groups["Clumsy"]
    refused = sum((Counter(row["refused_commands"]) for row in clumsy), Counter())
    assert f"{refused.total()} of the {sum(row['union_errors'] for row in clumsy)} errors of Clumsy" in text
    report(clumsy, tables=tmp_path)
    shown = [(row["command"], int(row["times_refused"])) for row in read_csv(tmp_path / "refused-commands.csv")]
    assert shown == refused.most_common()


def test_stars_sentences_and_compare_agree_where_the_correction_decides(tmp_path):
    starred_or_not = Counter()
    for seed in range(12):
        rows = [
            row
            for memory, lapse in (("none", 0.5), ("summary", 0.39))
            for row in lapsing(f"m [memory={memory}]", lapse, worlds=24, seed=seed, agent="m", model="m", memory=memory)
        ]
        sentence = report(rows, tables=tmp_path).screen[1]
        (row,) = read_csv(tmp_path / "skill-differences.csv")
        stars = [row[f"{skill}_lapse_distinguishable"] == "True" for skill in ("exploration", "exploitation", "mixed")]
        (alone,) = misstep.compare(rows, metrics="episode_exploration_lapse").differences
        assert stars[0] == alone.distinguishable == ("in exploring" in sentence)
        assert any(stars) != ("no clear effect on any skill" in sentence)
        starred_or_not[stars[0], float(row["exploration_lapse_high"]) < 0] += 1
    assert starred_or_not[True, True] and starred_or_not[False, True]


def test_agents_that_were_not_run_together_are_each_described_on_all_their_episodes(pages):
    shown = read_csv(pages("unplanned").with_name("summary.csv"))
    expected = [
        (name, len(rows), np.mean([row["success"] for row in rows])) for name, rows in grouped(unplanned_rows()).items()
    ]
    assert [(row["condition"], int(row["episodes"]), pytest.approx(float(row["success"]))) for row in shown] == expected
    assert "unpaired" in {row["compared"] for row in read_csv(pages("unplanned").with_name("differences.csv"))}


@pytest.mark.parametrize("outcome", ["success", "progression"])
def test_the_paper_s_figure_has_the_rows_points_and_their_fit_for_each_setting(outcome):
    rows = unplanned_rows()
    overall, chart = scatter_charts.links(read_subject(rows, outcome=outcome, aggregate="pooled"))
    figure = drawn_wide(chart)
    assert "12 episodes each (144 in all" in overall.caption
    for axes, game in zip([drawn_wide(overall).axes[0], *figure.axes[::2]], (None, "house", "maze"), strict=True):
        parts = grouped([row for row in rows if game in (None, row["game"])]).values()
        xs = [ratio(part, "exploration_errors", "exploration_eligible_steps") for part in parts]
        ys = [np.mean([row[outcome] for row in part]) for part in parts]
        assert np.asarray(axes.collections[-1].get_offsets()) == pytest.approx(np.column_stack([xs, ys]))
        assert f"R² = {np.corrcoef(np.log10(xs), ys)[0, 1] ** 2:.2f} " in axes.get_title("left")
        assert axes.get_title("left").startswith(game or "R²")
        assert np.ptp(ys) > 0.7 * np.ptp(axes.get_ylim())
        with style.styled():
            boxes = [text.get_window_extent().padded(-1) for text in axes.texts]
        assert len(boxes) == 12 and not any(one.overlaps(other) for one, other in combinations(boxes, 2))
    key = {text.get_text().split()[0] for text in figure.legends[0].get_texts()}
    assert key == {text.get_text() for axes in figure.axes for text in axes.texts if text.get_text().isdigit()}
    if outcome == "success":
        assert re.search(r"ringed point \(maze, exploration error\): without \S*name-0, it is 0.00", chart.caption)


def test_one_agent_in_a_setting_of_its_own_is_left_out_of_the_fit():
    odd = [episode("odd", f"cave{world}", cases="12", errors="10", setting="game=cave") for world in range(3)]
    alone, beside = (next(scatter_charts.links(read_subject(unplanned_rows() + more))) for more in ([], odd))
    assert drawn_wide(beside).axes[0].get_title("left") == drawn_wide(alone).axes[0].get_title("left") != ""
    assert "did not play the same settings as the rest: odd." in beside.caption


def test_an_outcome_that_the_rows_lack_is_refused(tmp_path):
    with pytest.raises(InputError, match="progression"):
        report(unplanned_rows(), tables=tmp_path, outcome="progresion")


def test_every_figure_holds_all_its_labels_on_paper_and_on_a_phone():
    subject = read_subject(unplanned_rows()[:60], outcome="progression")
    with style.styled():
        for chart in (item for _, item in items_of(subject) if isinstance(item, style.Chart)):
            figure = chart.draw()
            svg = style.render(figure, "svg", for_page=True).decode()
            box = figure.get_tightbbox().padded(-0.02)
            assert figure.bbox_inches.contains(*box.p0) and figure.bbox_inches.contains(*box.p1), chart.name
            figure.shrink_for_phone()
            assert figure.stacked(svg)[1] <= 3.7 * 72, chart.name
