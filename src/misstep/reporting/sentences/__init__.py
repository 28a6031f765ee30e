"""Sentences and small tables of text, for the terminal and the pages alike."""
