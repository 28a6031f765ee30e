"""The parts that every environment shares: protocols, scenes and their map, the scorer, needs, and the row.

Start with `scorer.py` for the rules, and `episode.py` for how an episode is played. Only the standard library is used.
"""
