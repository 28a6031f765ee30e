"""The report on episodes with a map. `writing` lists its sections, and is the place to start reading."""
