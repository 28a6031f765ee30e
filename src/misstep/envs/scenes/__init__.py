"""The code that all environments except the grid share: worlds of scenes, live play, recordings and wording."""
