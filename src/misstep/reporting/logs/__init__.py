"""The page and the terminal text for episodes that were diagnosed from logs."""
