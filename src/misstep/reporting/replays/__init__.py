"""An episode with a map, step by step: the drawing of the map, the verdicts, and the model's prompts and replies."""
