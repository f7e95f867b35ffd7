"""From `GOOD BAD` to numbered hunks, and from a subset of them to a variant."""
