"""A language model as an agent: its prompts, its memory, its turns, and the user's code that takes part in them."""
