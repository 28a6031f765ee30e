"""Diagnoses a logged episode against its task's needs, which are the files, calls or answers that a success requires.

For each need, it finds when the agent was shown the evidence for it, and when the agent met it.
"""
