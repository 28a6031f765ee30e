"""The report on diagnosed logs: an overview of all the episodes, and a transcript of each."""
