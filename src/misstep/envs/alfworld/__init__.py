"""Scores logs of ALFWorld from their text alone, so ALFWorld need not be installed."""
