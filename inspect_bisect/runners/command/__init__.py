"""Runs variants with the user's own command, in scratch trees. Nothing here imports Inspect."""
