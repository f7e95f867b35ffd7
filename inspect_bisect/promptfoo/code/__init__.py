"""Run JavaScript and Python."""
