"""Studies and plans, and the runners that play a plan into a run file, with estimates, caps and early stopping."""
