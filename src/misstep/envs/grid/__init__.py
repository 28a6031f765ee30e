"""The paper's environment: a grid that the agent discovers by walking, with a hidden graph of tasks."""
