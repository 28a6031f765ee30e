"""Run files, episodes and loop alarms as plain text, for the `show` and `trace` commands."""
