"""Connects misstep to Gymnasium, Minigrid, Inspect, MCP and TRL, and its loop monitor to agent frameworks."""
