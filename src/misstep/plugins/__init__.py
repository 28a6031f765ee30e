"""Imports the agents, harnesses, wordings and environments that users write, and hashes their code."""
