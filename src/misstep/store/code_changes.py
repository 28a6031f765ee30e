"""Says where a user's code differs from a stored condition's, and records the user's word that it plays the same."""

import json
import logging
import sqlite3
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from typing import Any

from misstep.errors import InputError
from misstep.plugins.outline import changes
from misstep.plugins.source import outline_of
from misstep.store.identity import HASH, Identity, codes, refusal

ACCEPTED = "accepted_changes"  # the note that lists them
ENV_CODE = "env_code"  # the name of an environment's hash, in a command's details and in rows
_ENV_OUTLINE = "env_outline"
_OUTLINES = "outlines"  # the note with the outline of each hash that has played


def settle(connection: sqlite3.Connection, label: str, wanted: Sequence[Identity], reason: str | None) -> list[str]:
    """Gives an agent's stored conditions the wanted hashes, if the user vouches for them now or did so before.

    An earlier hash stays on record, so going back to its code needs no reason. Gives what was newly accepted.
    """
    current = {name: code for identity in wanted for name, code in codes(identity).items()}
    accepted: dict[str, None] = {}
    conditions = _conditions(connection, label)
    on_record = [record for *_, notes in conditions for record in accepted_changes(notes)]
    for key, identity, notes in conditions:
        for name, code in codes(identity).items():
            now = current.get(name, code)
            old, new = code[HASH], now[HASH]
            if old == new or code.get("version") != now.get("version"):
                continue
            earlier = [record for record in on_record if record["code"] == name]
            if not any(new in (record["from"], record["to"]) for record in earlier):
                found = changes(notes.get(_OUTLINES, {}).get(old), outline_of(new))
                # A flag that was left in the command must not wave a later change through.
                if reason is None or any(record["reason"] == reason for record in earlier):
                    what = f"{label!r} is stored with other code for {name}"
                    raise _refusal(what, old, new, found, reason, "give it a new --label to keep both, or use")
                notes.setdefault(ACCEPTED, []).append(_accepted(name, old, new, found, reason))
                accepted[f"a change to {name} ({'; '.join(found)})"] = None
            code[HASH] = new
            values = json.dumps(identity), json.dumps(notes), key
            connection.execute("UPDATE conditions SET identity = ?, notes = ? WHERE key = ?", values)
    return list(accepted)


def settle_environment(
    connection: sqlite3.Connection, env: str, code: str | None, reason: str | None
) -> dict[str, Any]:
    """Refuses changed code of a user's environment, as `settle` does an agent's. Gives the details to record."""
    old = environment_code(connection)
    if code is None or code == old:
        return {} if code is None else {ENV_CODE: code}
    details: dict[str, Any] = {ENV_CODE: code, _ENV_OUTLINE: outline_of(code)}
    played = [key for (key,) in connection.execute("SELECT DISTINCT condition FROM episodes")]
    earlier = environment_changes(connection, env)
    if old is None or not played or any(code in (record["from"], record["to"]) for record in earlier):
        return details
    outlines = (one[_ENV_OUTLINE] for one in _commands(connection) if _ENV_OUTLINE in one and one[ENV_CODE] == old)
    found = changes(next(outlines, None), details[_ENV_OUTLINE])
    if reason is None or any(record["reason"] == reason for record in earlier):
        raise _refusal(f"its episodes were played with other code for {env}", old, code, found, reason, "use")
    record = _accepted(env, old, code, found, reason)
    for key in played:
        [(text,)] = connection.execute("SELECT notes FROM conditions WHERE key = ?", (key,))
        notes = json.loads(text)
        notes.setdefault(ACCEPTED, []).append(record)
        connection.execute("UPDATE conditions SET notes = ? WHERE key = ?", (json.dumps(notes), key))
    logging.getLogger("misstep").info(f"the run goes on with a change to {env} ({'; '.join(found)}), on your word.")
    return details


def environment_code(connection: sqlite3.Connection) -> str | None:
    """The hash of a user's environment when the file was last written."""
    return next((command[ENV_CODE] for command in _commands(connection) if ENV_CODE in command), None)


def environment_changes(connection: sqlite3.Connection, env: str) -> list[dict[str, Any]]:
    notes = (json.loads(text) for (text,) in connection.execute("SELECT notes FROM conditions").fetchall())
    return [record for one in notes for record in accepted_changes(one) if record["code"] == env]


def _commands(connection: sqlite3.Connection) -> list[dict[str, Any]]:
    """The details of each command that wrote to the file, the latest first."""
    records = connection.execute("SELECT details FROM invocations ORDER BY started DESC, key DESC")
    return [json.loads(details) for (details,) in records]


def _accepted(name: str, old: str, new: str, found: list[str], reason: str) -> dict[str, Any]:
    when = datetime.now(UTC).isoformat(timespec="seconds")
    return {"code": name, "from": old, "to": new, "changed": found, "reason": reason, "when": when}


def accepted_changes(notes: Mapping[str, Any]) -> list[dict[str, Any]]:
    return list(notes.get(ACCEPTED, ()))


def keep_outlines(connection: sqlite3.Connection, key: int, identity: Identity) -> None:
    """Notes the outline of a condition's code, so that a later change can be named."""
    if outlines := {code[HASH]: outline_of(code[HASH]) for code in codes(identity).values()}:
        patch = json.dumps({_OUTLINES: outlines})
        connection.execute("UPDATE conditions SET notes = json_patch(notes, ?) WHERE key = ?", (patch, key))


def _conditions(connection: sqlite3.Connection, label: str) -> list[tuple[int, Mapping[str, Any], dict[str, Any]]]:
    records = connection.execute("SELECT key, identity, notes FROM conditions WHERE agent = ?", (label,))
    return [(key, json.loads(identity), json.loads(notes)) for key, identity, notes in records]


def _refusal(what: str, old: str, new: str, found: list[str], reason: str | None, otherwise: str) -> InputError:
    used = "" if reason is None else f"The reason {reason!r} is on record for an earlier change. "
    fix = (
        f'{used}If it plays just as before, say why with --accept-change "REASON", which goes on record. '
        f"Otherwise {otherwise} another --out file."
    )
    return refusal(what, [f"{HASH}: {old!r} in the file, {new!r} now", *found], fix)
