"""These names have moved."""

from misstep.envs.adapters import family_of, setting_with_level
from misstep.envs.spellings import Spellings

__all__ = ["Spellings", "family_of", "setting_with_level"]
