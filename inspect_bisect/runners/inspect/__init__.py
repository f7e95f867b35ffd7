"""Runs variants as Inspect evals, in this process or in scratch trees."""
