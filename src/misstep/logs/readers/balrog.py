"""Reads the results of the BALROG benchmark, in which each episode is a CSV of steps with a JSON beside it.

The layout is SUBMISSION/ENVIRONMENT/TASK/TASK_run_NN.csv. BabyAI's tasks lie a few folders deeper.
"""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from misstep.core.logged_episode import LoggedEpisode, ToolCall, Turn
from misstep.errors import InputError
from misstep.io.csv_text import as_table
from misstep.io.json_stream import json_records
from misstep.io.lines import at, head_of, read_lines, read_text

FORMAT = "balrog"
_ENVIRONMENTS = ("textworld", "babyai", "babaisai", "crafter", "minihack", "nle")
_EPISODE_NAME = re.compile(r".+_run_([0-9]+)\.(?:csv|json)")
_COLUMNS = {"step", "action", "observation", "reward", "done"}
_BOOKKEEPING = {"summary.json", "metadata.yaml", "README.md", "eval.log"} | {
    f"{environment}_summary.json" for environment in _ENVIRONMENTS
}
_REPLACED = re.compile(
    r"Your previous output .* valid action\. Defaulted to action: ([^\n]*)(?:\s+Observation:)?", re.DOTALL
)
_NOT_FIELDS = ("done", "num_steps", "process_num", "input_tokens", "output_tokens")


def is_episode(path: Path) -> bool:
    """Whether the file is an episode's CSV, or an episode's JSON whose CSV is missing, which `read_episode` refuses."""
    if not _EPISODE_NAME.fullmatch(path.name):
        return False
    if path.suffix == ".json":
        return not path.with_suffix(".csv").exists() and '"action_frequency"' in head_of(path, 1000)
    return _is_header(re.findall(r"\w+", head_of(path, 60).lower()))


def is_bookkeeping(path: Path) -> bool:
    """Whether the file is a submission's summary or description, or the JSON that is read with an episode's CSV."""
    if _EPISODE_NAME.fullmatch(path.name):
        return path.suffix == ".json" and path.with_suffix(".csv").exists() and is_episode(path.with_suffix(".csv"))
    return path.name in _BOOKKEEPING and any(
        (path.parent / name).exists() for name in ("metadata.yaml", *(f"{one}_summary.json" for one in _ENVIRONMENTS))
    )


def environment_of(path: Path) -> str | None:
    """The environment that an episode was played in, by its name in `--env`, if its folders say. No file is opened."""
    folder = _environment_folder(path)
    return None if folder is None else {"babyai": "minigrid"}.get(folder.name, folder.name)


def agent_of(path: Path) -> str | None:
    """The agent that played an episode, also one that cannot be read."""
    folder = _environment_folder(path)
    record: Mapping[str, Any] = {}
    with suppress(InputError):
        record = _read_record(path)
    try:
        return _agent_name(folder.parent if folder else None, record)
    except InputError:
        return folder.parent.name if folder else None


def read_episode(path: Path) -> LoggedEpisode:
    """Reads an episode from the path of its CSV. BALROG does not log the text that came before the first action."""
    if path.suffix != ".csv":
        raise InputError(f"{path}: the episode's steps are missing. They belong in {path.stem}.csv, beside it.")
    record, turns = _read_record(path), _read_turns(path)
    if record.get("num_steps", len(turns)) != len(turns):
        raise InputError(f"{path}: it has {len(turns)} steps, and {path.stem}.json counts {record['num_steps']}.")
    folder = _environment_folder(path)
    fields = {
        name: value for name, value in record.items() if type(value) in (int, float, str) and name not in _NOT_FIELDS
    }
    if folder:
        fields |= {"environment": folder.name, "submission": folder.parent.name}
    progression, tokens = record.get("progression"), [record.get("input_tokens"), record.get("output_tokens")]
    return LoggedEpisode(
        id=f"{folder.parent.name}/{path.stem}" if folder else path.stem,
        file=str(path),
        format=FORMAT,
        turns=turns,
        task=str(record.get("mission", "")),
        task_id=str(record.get("task", path.parent.name)),
        trial=path.stem.rpartition("_")[2],
        agent=_agent_name(folder.parent if folder else None, record),
        success=progression >= 1 if isinstance(progression, int | float) else None,
        tokens=None if None in tokens else sum(filter(None, tokens)),
        input_tokens=tokens[0],
        output_tokens=tokens[1],
        fields=fields,
    )


def _is_header(names: Sequence[str]) -> bool:
    return _COLUMNS.issubset(names)


def _environment_folder(path: Path) -> Path | None:
    return next((folder for folder in path.resolve().parents[1:] if folder.name in _ENVIRONMENTS), None)


def _read_record(path: Path) -> Mapping[str, Any]:
    beside = path.with_suffix(".json")
    if not beside.exists():
        raise InputError(f"{path}: {beside.name} is missing. BALROG writes it beside the CSV when the episode ends.")
    records = [record for _, record in json_records(beside)]
    if len(records) != 1 or not isinstance(records[0], dict):
        raise InputError(f"{beside}: this is not the record of one BALROG episode.")
    return records[0]


def _read_turns(path: Path) -> list[Turn]:
    """Reads the steps in an episode's CSV. A row's observation is the result of that row's action."""
    rows, _ = as_table(read_lines(path), str(path), _is_header)
    if rows is None:
        raise InputError(f"{path}: a BALROG episode needs the columns Step, Action, Observation, Reward and Done.")
    turns: list[Turn] = []
    for line, row in rows:
        if row["step"] != str(len(turns)) or not row["done"]:
            raise InputError(f"{path}, line {line}: step {len(turns)} is missing or cut off.")
        call = ToolCall(None, row["action"], row["observation"], answered=True)
        if replaced := _REPLACED.match(row["observation"]):  # the harness played its default in place of the reply
            call.arguments, call.result = replaced[1].strip(), row["observation"][replaced.end() :].strip()
            call.failed = True
        turns.append(Turn("assistant", row["action"], row.get("reasoning", ""), [call]))
    return turns


def _agent_name(submission: Path | None, record: Mapping[str, Any]) -> str | None:
    """The agent's name in a submission, with "(VLM)" added if it saw images, since that makes it another agent."""
    if submission is None:
        client = record.get("client")
        name = client.get("model_id") if isinstance(client, dict) else None
    elif (metadata := submission / "metadata.yaml").exists():
        from misstep.io.yaml_text import yaml_documents

        with at(str(metadata)):
            documents = yaml_documents(read_text(metadata), metadata.name)
        name = next((one.get("name") for one in documents if isinstance(one, dict)), None) or submission.name
    else:
        name = submission.name
    saw_images = isinstance(agent := record.get("agent"), dict) and agent.get("max_image_history")
    return name and f"{name}{' (VLM)' if saw_images else ''}"
