"""Finds the URL and the key for a model's calls, and checks them without using the network or a provider's SDK."""

import base64
import json
import os
import re
from dataclasses import dataclass, field
from typing import NamedTuple
from urllib.parse import parse_qsl, unquote, urlsplit

from misstep.errors import InputError, unknown
from misstep.models.calls import Model

COMPATIBLE = "compatible"  # the provider of every model that has a base_url


class Host(NamedTuple):
    url: str
    url_variable: str
    key_variables: tuple[str, ...]


HOSTS = {
    "openai": Host("https://api.openai.com/v1", "OPENAI_BASE_URL", ("OPENAI_API_KEY",)),
    "anthropic": Host("https://api.anthropic.com", "ANTHROPIC_BASE_URL", ("ANTHROPIC_API_KEY",)),
    "google": Host(
        "https://generativelanguage.googleapis.com", "GOOGLE_GEMINI_BASE_URL", ("GOOGLE_API_KEY", "GEMINI_API_KEY")
    ),
    "openrouter": Host("https://openrouter.ai/api/v1", "OPENROUTER_BASE_URL", ("OPENROUTER_API_KEY",)),
}
_OWN_FIELDS = ("model", "messages", "input", "contents", "system", "instructions", "systemInstruction", "stream")


@dataclass(frozen=True)
class Endpoint:
    provider: str
    model_name: str
    url: str  # without credentials or a query, so it is safe to show
    key_variable: str | None
    key: str | None = field(repr=False)
    basic_token: str | None = field(repr=False)  # the login in the URL, encoded for an Authorization header
    query: dict[str, str] = field(repr=False)
    secrets: list[str] = field(repr=False)


def split_name(model: Model) -> tuple[str, str]:
    """Returns the provider, and the name by which that provider knows the model."""
    if not model.name.strip():
        raise InputError("a model's name is empty.")
    if model.base_url is not None:
        return COMPATIBLE, model.name
    provider, _, name = model.name.partition(":")
    if not name.strip():
        raise InputError(
            f"model {model.name!r}: write PROVIDER:NAME, where the provider is one of {', '.join(HOSTS)}; "
            "or give the URL of an OpenAI-compatible server with --base-url."
        )
    if provider not in HOSTS:
        raise InputError(
            f"model {model.name!r}: {unknown('provider', provider, HOSTS)} For any other server, give --base-url."
        )
    return provider, name.strip()


def find_endpoint(model: Model) -> Endpoint:
    provider, name = split_name(model)
    _check_extra(model)
    host = Host(model.base_url, "", ()) if model.base_url is not None else HOSTS[provider]
    url = os.environ.get(host.url_variable, "").strip() or host.url.strip()
    source = host.url_variable or "its base URL"
    variable, key = _find_key(model, (model.key_env,) if model.key_env else host.key_variables)
    try:
        parts = urlsplit(url)
        valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        valid = False
    if not valid or " " in url or not url.isprintable():
        # The URL is not quoted, since it may hold a password.
        raise InputError(f"model {model.name!r}: {source} is not a URL such as http://127.0.0.1:8080/v1.")
    user, password = unquote(parts.username or ""), unquote(parts.password or "")
    token = base64.b64encode(f"{user}:{password}".encode()).decode() if "@" in parts.netloc else None
    if token and key and provider not in ("anthropic", "google"):
        raise InputError(f"model {model.name!r}: it has both a key and a login in {source}. Give only one of them.")
    path = parts.path.rstrip("/").removesuffix("/chat/completions")
    bare = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{path}"
    query = dict(parse_qsl(parts.query))
    secrets = [secret for secret in (key, password or user, token, *query.values()) if secret]
    return Endpoint(provider, name, bare, variable, key, token, query, secrets)


def _find_key(model: Model, variables: tuple[str, ...]) -> tuple[str | None, str | None]:
    if not variables:
        return None, None
    for variable in variables:
        if key := os.environ.get(variable, "").strip():
            if not re.fullmatch("[!-~]+", key):
                raise InputError(f"model {model.name!r}: the key in {variable} has a space or a stray character in it.")
            return variable, key
    if not re.fullmatch("[A-Z_][A-Z0-9_]*", variables[0]):
        # It may be the key itself, so it is not quoted.
        raise InputError(
            f"model {model.name!r}: its key_env names no environment variable that is set. "
            "Give the variable's name, such as MY_API_KEY, and not the key itself."
        )
    raise InputError(f"model {model.name!r} needs a key: set the environment variable {' or '.join(variables)}.")


def _check_extra(model: Model) -> None:
    for name in _OWN_FIELDS:
        if name in model.extra:
            raise InputError(f"model {model.name!r}: the extra field {name!r} is one that misstep writes. Remove it.")
    try:
        json.dumps(dict(model.extra), allow_nan=False)
    except (TypeError, ValueError) as error:
        raise InputError(f"model {model.name!r}: its extra fields have to be JSON values: {error}.") from None
