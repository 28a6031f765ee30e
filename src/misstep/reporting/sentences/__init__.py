"""Puts the statistics into sentences and small tables, for the terminal, notebooks and pages alike."""
