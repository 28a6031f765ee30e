"""Minigrid and BabyAI. Only playing needs Minigrid: a stored episode is scored and drawn from its scenes."""
