"""Turns trials into draws: the budget, the journal and retries. It knows nothing of Inspect."""
