"""Writes episodes in the layout of BALROG's results."""

import csv
import json

COLUMNS = ("Step", "Action", "Reasoning", "Observation", "Reward", "Done")
OLDER_COLUMNS = ("Step", "Observation", "Action", "Reasoning", "Reward", "Done")


def write_episode(submission, environment, task, steps, run=0, columns=COLUMNS, **record):
    """`steps` holds pairs of an action and its observation. Gives the path of the CSV."""
    path = submission / environment / task / f"{task}_run_{run:02d}.csv"
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, columns)
        writer.writeheader()
        for step, (action, observation) in enumerate(steps):
            done = step == len(steps) - 1
            writer.writerow({"Step": step, "Action": action, "Observation": observation, "Reward": 0, "Done": done})
    record = {"task": task, "action_frequency": {}, "num_steps": len(steps), "progression": 0.0, "seed": 7} | record
    path.with_suffix(".json").write_text(json.dumps(record, indent=4))
    (submission / environment / f"{environment}_summary.json").write_text("{}")
    return path
