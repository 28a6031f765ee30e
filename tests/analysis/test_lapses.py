from statistics import fmean

import pytest

from misstep.analysis.differences import rank
from misstep.analysis.summary import estimate, lapse_curve, lapse_rows, summarize
from misstep.errors import InputError
from misstep.reporting.sentences.findings import findings
from tests.support.rows import outcomes, probes


def test_a_lapse_is_errors_over_chance_in_its_own_third():
    rows = probes("a", lambda age, third: {"exploration": 0.9, "exploitation": 0, "mixed": 0.4}[third])
    rows.append(rows[0] | {"probe": 600, "error": None, "terminated_reason": "interrupted"})
    (row,) = lapse_rows(rows)
    own = [one for one in rows[:-1] if one["third"] == "exploration"]
    assert row["probes"] == 600
    assert row["exploration_lapse"] == pytest.approx(sum(o["error"] for o in own) / sum(o["chance"] for o in own))
    assert 0 == row["exploitation_lapse"] == row["exploitation_lapse_low"] < row["exploitation_lapse_high"] < 0.05


def test_an_agent_that_always_errs_passes_one_and_is_called_worse_than_chance():
    rows = probes("a", 9)
    found = estimate(rows, "lapse")
    assert 1.9 < found.low < found.value == found.high == pytest.approx(2)
    assert any("worse than chance" in line for line in findings(rows))


def test_lapse_intervals_cover_on_few_probes():
    found = [estimate(probes("a", 0.3, 60, seed), "mixed_lapse") for seed in range(400)]
    assert fmean(one.low <= 0.3 <= one.high for one in found) >= 0.94


def test_agents_are_ranked_lowest_lapse_first_with_ties():
    rows = [*probes("random", 1), *probes("good", 0.2), *probes("twin", 0.2)]
    ranks = {one.condition: (one.rank, one.tied_with) for one in rank(rows, "lapse")}
    assert ranks == {"good": (1, ("twin",)), "twin": (1, ("good",)), "random": (3, ())}


def test_the_curve_shows_forgetting_in_bins_that_agents_share():
    rows = [*probes("forgets", lambda age, third: age >= 10, 3000), *probes("flawless", 0, 3000)]
    rows.append(rows[0] | {"probe": 3000, "fact_age": None})
    curve = lapse_curve(rows, bins=4)
    assert [(one.group["from"], one.group["to"]) for one in curve] == [(0, 4), (5, 9), (10, 14), (15, 19)] * 2
    assert [one.value for one in curve] == pytest.approx([0, 0, 1, 1, 0, 0, 0, 0], abs=0.1)


def test_probes_and_episodes_do_not_mix():
    with pytest.raises(InputError, match="mix episodes and probes"):
        summarize([*probes("a", 1, 3), *outcomes("a", "1")])
