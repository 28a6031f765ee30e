"""Plays TextWorld's games and scores their logs. A command is judged by what it did, and not by its spelling."""
