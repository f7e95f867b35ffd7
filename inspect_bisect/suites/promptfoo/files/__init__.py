"""Read a config's YAML, JSON and CSV files."""
