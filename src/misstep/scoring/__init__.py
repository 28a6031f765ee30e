"""Takes episodes that were played elsewhere through the readers, the scorer and the loop monitor, to make rows."""
