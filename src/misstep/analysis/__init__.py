"""Computes estimates, intervals, comparisons and gates from rows. `misstep.reporting` puts them into words.

`conditions`, `counts`, `looks`, `results` and `tally` import no NumPy, so that `run` and `score` can use them cheaply.
"""
