"""A draft describes a world that is not yet generated, so that a plan can be checked and trimmed quickly."""

import logging
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Generic, NamedTuple, TypeVar

from misstep.core.protocols import AnyWorld

W = TypeVar("W", bound=AnyWorld, covariant=True)
_WORTH_A_NOTICE = 5000


class Draft(NamedTuple, Generic[W]):
    id: str
    setting: Mapping[str, Any]
    make: Callable[[], W]
    split: str | None = None


def draft_of(world: AnyWorld) -> Draft[AnyWorld]:
    return Draft(world.id, world.setting, lambda: world, world.split)


def made(drafts: Sequence[Draft[W]]) -> list[W]:
    if len(drafts) >= _WORTH_A_NOTICE:
        logging.getLogger("misstep").info(f"preparing {len(drafts):,} worlds.")
    return [draft.make() for draft in drafts]
