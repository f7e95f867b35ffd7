"""The steps that several commands take in the same way."""
