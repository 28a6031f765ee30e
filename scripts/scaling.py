"""Is exploration the bottleneck at every size? Plays scripted agents from 4 to 128 tasks, with and without help.

Prints the tables of docs/studies.md, and draws its figure. Repeating the command resumes.
"""

import argparse
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from itertools import product
from pathlib import Path
from typing import NamedTuple

from matplotlib.axes import Axes
from matplotlib.figure import Figure

import misstep
from misstep.analysis.differences import differences
from misstep.analysis.link import success_link
from misstep.analysis.summary import estimate

# Every chance of a slip in exploring meets every chance in exploiting, so the population favours neither answer.
SLIPS = (0.05, 0.25, 0.75)
POPULATION = [f"noisy:explore={p},exploit={q}" for p, q in product(SLIPS, SLIPS)] + ["forgetful:k=16", "forgetful:k=64"]
# Help with one weakness buys nothing if another is enough to fail. These agents have one weakness each.
ONE_WEAKNESS = {
    "Slips in case 1": [f"noisy:explore={p},mixed=0" for p in SLIPS],
    "Slips in cases 2, 3": [f"noisy:exploit={p},mixed=0" for p in SLIPS],
    "Slips in case 4": [f"noisy:mixed={p}" for p in SLIPS],
}
WORLDS_BY_TASKS = {4: 30, 8: 30, 16: 20, 32: 10, 64: 8, 128: 6}
EARLY, EARLY_TASKS, EARLY_WORLDS = (0, 0.5, 1), 16, 10
TIGHT_BUDGET = 1.25  # times frontier's steps on the same world, which the default budget holds at every size

HELPS = {"Help exploring": "explore", "Help exploiting": "exploit", "Help with both": "both"}
LINKS = {"R², exploration": "exploration_error_rate", "R², exploitation": "exploitation_error_rate"}
CASES = {"Case 1": "1", "Cases 2, 3": "23", "Case 4": "4"}
BLUE, ORANGE, GREY, GREEN = "#0072b2", "#d55e00", "#555555", "#009e73"

Rows = list[dict]


class Value(NamedTuple):
    value: float
    low: float | None = None
    high: float | None = None


Results = Mapping[float, Mapping[str, Value]]  # by the number of tasks, or by `early`


def play(out: Path, **settings: object) -> Rows:
    designs = [({"task_level": f"deep-{tasks}"}, worlds) for tasks, worlds in WORLDS_BY_TASKS.items()]
    designs.append(({"task_level": f"deep-{EARLY_TASKS}", "early": EARLY}, EARLY_WORLDS))
    for generate, seeds in designs:
        misstep.run(out=out, suite="large", generate=generate, seeds=seeds, **settings)
    return list(misstep.Run(out).rows())


def lead(rows: Rows, rival_of: Callable[[dict], dict]) -> Value:
    """The points of success by which the rivals lead. Each agent on each world is a pair; graphs are the clusters."""
    paired = [
        one | {"arm": arm, "world_id": f"{row['agent']} on {row['world_id']}"}
        for row in rows
        for arm, one in (("own", row), ("rival", rival_of(row)))
    ]
    (gap,) = differences(paired, by="arm", metrics="success", baseline="own")
    return Value(100 * gap.difference, 100 * gap.low, 100 * gap.high)


def measure(rows: Rows, links: bool) -> dict[str, Value]:
    episodes = {(row["agent"], row["assist"], row["world_id"]): row for row in rows}

    def unassisted(agents: list[str]) -> Rows:
        return [row for row in rows if row["agent"] in agents and row["assist"] == "none"]

    own = unassisted(POPULATION)
    found = {"Worlds": Value(len(own) / len(POPULATION)), "Success": Value(100 * estimate(own, "success").value)}
    for name, assist in HELPS.items():
        found[name] = lead(own, lambda row, assist=assist: episodes[row["agent"], assist, row["world_id"]])
    for name, agents in ONE_WEAKNESS.items():
        found[name] = lead(unassisted(agents), lambda row: episodes["frontier", "none", row["world_id"]])
    for name, metric in LINKS.items() if links else ():
        link = success_link(own, metric)
        found[name] = Value(link.r_squared, link.low, link.high)
    steps = Counter("".join(row["cases"] for row in own))
    for name, cases in CASES.items():
        found[name] = Value(100 * sum(steps[case] for case in cases) / steps.total())
    return found


def on_a_tight_budget(rows: Rows) -> Rows:
    """No agent is told its budget, so a smaller one just cuts the same episode short."""
    allowed = {row["world_id"]: TIGHT_BUDGET * row["steps"] for row in rows if row["agent"] == "frontier"}
    if any(allowed[row["world_id"]] > row["budget"] for row in rows):
        raise SystemExit("frontier is too slow on some world for the tight budget to fit in the one that was played.")
    return [row | {"success": row["success"] and row["steps"] <= allowed[row["world_id"]]} for row in rows]


def by(field: str, rows: Rows, links: bool = False) -> Results:
    levels = sorted({row[field] for row in rows})
    return {level: measure([row for row in rows if row[field] == level], links) for level in levels}


def print_table(title: str, key: str, results: Results, columns: Iterable[str]) -> None:
    def cell(name: str, found: Value) -> str:
        if found.low is None:
            return f"{found.value:.0f}" + ("" if name == "Worlds" else "%")
        return "{} ({} to {})".format(*(f"{number:z.{2 if name in LINKS else 0}f}" for number in found))

    names = list(columns)
    print(f"\n{title}\n\n| {key} | {' | '.join(names)} |\n|{'--:|' * (len(names) + 1)}")
    for level, found in results.items():
        print(f"| {level:g} | {' | '.join(cell(name, found[name]) for name in names)} |")


def draw_panel(axes: Axes, title: str, results: Results, names: Iterable[str], third_colour: str = GREY) -> None:
    for number, (name, colour) in enumerate(zip(names, (BLUE, ORANGE, third_colour), strict=False)):
        places = [place + 0.012 * len(results) * (number - 1) for place in range(len(results))]  # no bar hides another
        values, lows, highs = zip(*(found[name] for found in results.values()), strict=True)
        axes.plot(places, values, marker="os^"[number], markersize=5, color=colour, label=name)
        axes.vlines(places, lows, highs, color=colour, alpha=0.45)
    axes.set_xticks(range(len(results)), [f"{level:g}" for level in results])
    axes.set_title(title, loc="left", fontsize=11, fontweight="bold", pad=24)
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(axis="y", alpha=0.25)
    above = {"loc": "lower left", "bbox_to_anchor": (0, 1), "borderaxespad": 0}
    axes.legend(frameon=False, fontsize=9, ncols=3, columnspacing=1, handlelength=1.4, **above)


def draw(path: Path, by_tasks: Results, by_early: Results) -> None:
    figure = Figure(figsize=(10.5, 8), layout="constrained")
    (helps, links), (alone, early) = figure.subplots(2, 2)
    draw_panel(helps, "What each kind of help buys", by_tasks, HELPS)
    helps.set(xlabel="Tasks", ylabel="Points of success gained")
    draw_panel(links, "Success against log error rate, across agents", by_tasks, LINKS)
    links.set(xlabel="Tasks", ylabel="R²", ylim=(-0.02, 1))
    draw_panel(alone, "What each weakness costs by itself", by_tasks, ONE_WEAKNESS, GREEN)
    alone.set(xlabel="Tasks", ylabel="Points of success lost")
    draw_panel(early, f"The same at {EARLY_TASKS} tasks, by the need to go back", by_early, ONE_WEAKNESS, GREEN)
    early.set(xlabel="Share of tasks found before they are ready", ylabel="Points of success lost")
    early.sharey(alone)
    figure.supxlabel("Scripted agents, not language models. Bars are 95% intervals.", fontsize=10)
    figure.savefig(path, dpi=110)


def report(rows: Rows, figure: Path) -> None:
    sized = [row for row in rows if row.get("early") is None]
    by_tasks = by("tasks", sized, links=True)
    by_early = by("early", [row for row in rows if row.get("early") is not None])
    print_table("Points of success that help buys", "Tasks", by_tasks, ["Worlds", "Success", *HELPS])
    print_table("Points lost to one weakness, and the share of moves", "Tasks", by_tasks, [*ONE_WEAKNESS, *CASES])
    print_table("Success against log error rate", "Tasks", by_tasks, LINKS)
    controls = [*list(HELPS)[:2], *ONE_WEAKNESS]
    print_table(f"With {TIGHT_BUDGET} x frontier's steps", "Tasks", by("tasks", on_a_tight_budget(sized)), controls)
    print_table(f"At {EARLY_TASKS} tasks", "`early`", by_early, controls)
    draw(figure, by_tasks, by_early)


def main(out: Path, figure: Path, workers: int | None) -> None:
    out.mkdir(parents=True, exist_ok=True)
    one_weakness = [agent for agents in ONE_WEAKNESS.values() for agent in agents]
    rows = play(out / "one-weakness.db", agents=one_weakness, workers=workers)
    rows += play(out / "assisted.db", study="bottleneck", agents=POPULATION, workers=workers)
    report(rows, figure)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--out", type=Path, required=True, help="a folder for the run files")
    parser.add_argument("--figure", type=Path, required=True, help="the image to write")
    parser.add_argument("--workers", type=int, help="processes")
    main(**vars(parser.parse_args()))
