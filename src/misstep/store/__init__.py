"""The run file: its tables and migrations, and the code that reads, writes, merges and salvages it."""
