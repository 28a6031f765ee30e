"""The environments, each behind an adapter, and the code that selects, reads and writes their worlds and walks."""
