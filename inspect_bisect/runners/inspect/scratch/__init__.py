"""Runs each variant from a scratch tree that holds its files, in a process of its own."""
