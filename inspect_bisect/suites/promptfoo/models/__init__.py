"""Call Inspect's models in place of promptfoo's providers."""
