"""The loop monitor, which detects from an agent's calls and results that it is repeating itself.

Start with `monitor.py`. `guard.py` turns its alarms into warnings, and `episode_watch.py` runs it over a log.
"""
