"""Turns bytes into lines and records, and records into bytes: JSON, CSV, Parquet, YAML, TOML and safe text."""
