"""python -m scripts.real_models SUBMISSIONS GAMES [--babyai]: rebuilds the figures of docs/real-models.md.

SUBMISSIONS is the folder `submissions` of balrog-ai/experiments, and GAMES is the folder `textworld/tw_games` of
conglu1997/intelligent-go-explore. With --babyai, BALROG's fork of Minigrid must be installed.
"""

import argparse
import shutil
import tempfile
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np

import misstep
from misstep.analysis.link import r_squared_interval
from misstep.core.row import Row
from misstep.core.vocabulary import ERROR_TYPES

IMAGES = Path(__file__).resolve().parents[1] / "docs" / "images"
SHORT_NAMES = {
    "Claude-3.5-Haiku-2024-10-22": "Claude 3.5 Haiku",
    "Claude-3.5-Sonnet-2024-10-22": "Claude 3.5 Sonnet",
    "DeepSeek-R1-Distill-Qwen-32B": "R1 Distill 32B",
    "Gemini-2.5-Flash": "Gemini 2.5 Flash",
    "Gemini-2.5-Pro-Exp-03-25": "Gemini 2.5 Pro",
    "Grok-3-beta": "Grok 3",
    "Grok-4": "Grok 4",
    "Llama-3.1-8B-it": "Llama 3.1 8B",
    "Llama-3.2-1B-it": "Llama 3.2 1B",
    "Llama-3.2-3B-it": "Llama 3.2 3B",
    "Llama-3.3-70B-it": "Llama 3.3 70B",
    "Microsoft-Phi-4": "Phi-4",
    "Mistral-Nemo-it-2407": "Mistral Nemo",
    "Qwen-2.5-7B-it": "Qwen 2.5 7B",
    "Reka-Flash-3": "Reka Flash 3",
}


def print_fits(run: misstep.Run) -> None:
    for link in misstep.compare(run).links:
        print(link.sentence)


def print_rival(rows: Sequence[Row]) -> None:
    """Success against the number of rooms visited, which needs no verdicts. Both are averaged as the rates are."""
    for setting in (None, *sorted({row["setting"] for row in rows})):
        played = [row for row in rows if setting in (None, row["setting"])]
        summary = misstep.compare(played, metrics=["success", "rooms_visited"]).summary
        rooms, success = (
            np.array(
                [one.value for one in sorted(summary, key=lambda one: one.group["condition"]) if one.metric == metric]
            )
            for metric in ("rooms_visited", "success")
        )
        r_squared, low, high = r_squared_interval(rooms, success)
        print(f"Rooms visited, {setting or 'all games'}: R² = {r_squared:.2f} ({low:.2f} to {high:.2f}).")


def print_counts(rows: Sequence[Row]) -> None:
    errors = sum(row["union_errors"] for row in rows)
    print(f"{len(rows)} episodes, {sum(row['steps'] for row in rows):,} steps, {errors:,} errors.")
    for name, label in ERROR_TYPES.items():
        print(f"  {label}: {sum(row[f'union_{name}_errors'] for row in rows) / errors:.0%}")
    print(f"  errors with no sound move on offer: {sum(row['forced_errors'] for row in rows) / errors:.0%}")
    print(f"  episodes that part from their game: {sum(row['diverged_at'] is not None for row in rows)}")
    print(f"  games lost: {dict(Counter(row['setting'] for row in rows if row['losing_move']))}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("submissions", type=Path)
    parser.add_argument("games", type=Path)
    parser.add_argument("--babyai", action="store_true")
    parser.add_argument("--keep", type=Path, help="a folder for the run files; those already there are used")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for name, env in [("textworld", f"textworld:{given.games}"), ("babyai", "minigrid")][: 1 + given.babyai]:
            if not (path := (given.keep or Path(scratch)) / f"{name}.db").exists():
                misstep.score(given.submissions, env=env, out=path)
            run = misstep.Run(path)
            rows = [episode.row for episode in run.episodes()]
            print_counts(rows)
            print_fits(run)
            if name == "textworld":
                print_rival(rows)
                misstep.report(run, figures=scratch, names=SHORT_NAMES)
                for ending in ("", "-per-setting"):
                    shutil.copy(Path(scratch) / f"success-by-error{ending}.png", IMAGES / f"real-models{ending}.png")


if __name__ == "__main__":
    main()
