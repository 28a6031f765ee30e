"""Refuses to mix episodes of changed user code into a run file, unless the user accepts the change with a reason."""

import json
import logging
import sqlite3
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from typing import Any, NamedTuple

from misstep.plugins.source import Outline, changes, outline_of
from misstep.store.identity import HASH, Identity, codes, refusal
from misstep.store.schema import column, select, update

ACCEPTED = "accepted_changes"  # the note of a condition that lists its accepted changes
ENV_CODE = "env_code"  # the name of an environment's hash, in a command's details and in rows
_ENV_OUTLINE = "env_outline"
_OUTLINES = "outlines"  # the note with the outline of each hash that has played


def settle_agent(
    connection: sqlite3.Connection, label: str, wanted: Sequence[Identity], reason: str | None
) -> list[str]:
    """Gives an agent's stored conditions the hashes of its present code, or refuses if the change is not accepted.

    Returns a description of each change that was newly accepted.
    """
    current = {name: code for identity in wanted for name, code in codes(identity).items()}
    accepted: dict[str, None] = {}
    conditions = select(connection, "conditions", agent=label)
    for condition in conditions:
        identity, notes = json.loads(condition["identity"]), json.loads(condition["notes"])
        for name, code in codes(identity).items():
            now = current.get(name, code)
            if code[HASH] == now[HASH] or code.get("version") != now.get("version"):
                continue
            change = _Change(name, code[HASH], now[HASH], notes.get(_OUTLINES, {}).get(code[HASH]))
            if record := change.accept(changes_on_record(conditions, name), reason, label):
                notes.setdefault(ACCEPTED, []).append(record)
                accepted[f"a change to {name} ({'; '.join(record['changed'])})"] = None
            code[HASH] = now[HASH]
            update(connection, "conditions", condition["key"], identity=json.dumps(identity), notes=json.dumps(notes))
    return list(accepted)


def settle_environment(connection: sqlite3.Connection, world: object, env: str, reason: str | None) -> dict[str, Any]:
    """Refuses changed code of a user's environment unless it is accepted. Returns the details to record of the code."""
    old, code = environment_code(connection), getattr(world, "code", None)
    if code is None or code == old:
        return {} if code is None else {ENV_CODE: code}
    conditions, played = select(connection, "conditions"), column(connection, "SELECT DISTINCT condition FROM episodes")
    if old is not None and played:
        outlines = (one[_ENV_OUTLINE] for one in _commands(connection) if _ENV_OUTLINE in one and one[ENV_CODE] == old)
        if record := _Change(env, old, code, next(outlines, None)).accept(changes_on_record(conditions, env), reason):
            for condition in (one for one in conditions if one["key"] in played):
                notes = json.loads(condition["notes"])
                notes.setdefault(ACCEPTED, []).append(record)
                update(connection, "conditions", condition["key"], notes=json.dumps(notes))
            changed = "; ".join(record["changed"])
            logging.getLogger("misstep").info(f"the run goes on with a change to {env} ({changed}), on your word.")
    return {ENV_CODE: code, _ENV_OUTLINE: outline_of(code)}


class _Change(NamedTuple):
    name: str  # of the agent, harness, wording or environment
    old: str  # the stored hash
    new: str
    old_outline: Outline | None

    def accept(self, earlier: list[Any], reason: str | None, label: str | None = None) -> dict[str, Any] | None:
        """Returns the record of the change, or None if the new code was accepted before. Raises without a reason."""
        if any(self.new in (record["from"], record["to"]) for record in earlier):
            return None
        found = changes(self.old_outline, outline_of(self.new))
        # A reason counts once, so that a flag which was left in the command does not accept a later change.
        if reason is None or any(record["reason"] == reason for record in earlier):
            used = "" if reason is None else f"The reason {reason!r} is on record for an earlier change. "
            subject = f"{label!r} is stored" if label else "its episodes were played"
            raise refusal(
                f"{subject} with other code for {self.name}",
                [f"{HASH}: {self.old!r} in the file, {self.new!r} now", *found],
                f'{used}If it plays just as before, say why with --accept-change "REASON", which goes on record. '
                f"Otherwise {'give it a new --label to keep both, or ' if label else ''}use another --out file.",
            )
        when = datetime.now(UTC).isoformat(timespec="seconds")
        return {"code": self.name, "from": self.old, "to": self.new, "changed": found, "reason": reason, "when": when}


def changes_on_record(conditions: Sequence[Mapping[str, Any]], name: str) -> list[dict[str, Any]]:
    """Returns the accepted changes to one piece of code, from records of the table `conditions`."""
    records = (record for one in conditions for record in json.loads(one["notes"]).get(ACCEPTED, ()))
    return [record for record in records if record["code"] == name]


def environment_code(connection: sqlite3.Connection) -> str | None:
    """Returns the hash that a user's environment had when the file was last written."""
    return next((command[ENV_CODE] for command in _commands(connection) if ENV_CODE in command), None)


def _commands(connection: sqlite3.Connection) -> list[dict[str, Any]]:
    """Returns the details of each command that wrote to the file, the latest first."""
    return list(map(json.loads, column(connection, "SELECT details FROM invocations ORDER BY started DESC, key DESC")))


def keep_outlines(connection: sqlite3.Connection, key: int, identity: Identity) -> None:
    """Stores the outline of a condition's code, so that a later refusal can say which part changed."""
    if outlines := {code[HASH]: outline_of(code[HASH]) for code in codes(identity).values()}:
        patch = json.dumps({_OUTLINES: outlines})
        connection.execute("UPDATE conditions SET notes = json_patch(notes, ?) WHERE key = ?", (patch, key))
