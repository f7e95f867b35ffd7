"""Which trials to run next, and what they prove. It knows nothing of Inspect and does no I/O."""
