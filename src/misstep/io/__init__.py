"""Reads and writes files: compression, encodings, JSON, CSV, Parquet, YAML and TOML, and makes text safe to show."""
