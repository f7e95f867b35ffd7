"""Candidate fixes as text: where they come from, and which are refused unseen. No model call and no Inspect."""
