"""What the commands share: the use of a run folder, and the parts that their results have in common."""
