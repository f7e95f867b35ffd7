"""An eval from a prompt and a file of cases, for people with no Inspect task yet."""
