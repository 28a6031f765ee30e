"""Every sentence, table, figure and page that misstep shows, in a browser, a notebook or a terminal.

- `map_report`: the report on episodes that were played in an environment with a map.
- `replays`: one such episode, step by step, for that report's page or as a picture.
- `log_report`: the report on episodes that were diagnosed from logs.
- `terminal`: run files, episodes and loop alarms as plain text.
- `sentences`: statistical results in words.
- `figures`, `table`, `html` and `output`: the parts from which both reports are built.
"""
