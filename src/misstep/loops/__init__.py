"""The loop monitor, which tells from an agent's calls and results whether it is going in circles."""
