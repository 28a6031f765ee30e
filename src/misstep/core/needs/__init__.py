"""Reads from a logged episode what became of each thing that its task needed."""
