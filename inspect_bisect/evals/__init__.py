"""Runs trials as Inspect evals."""
