"""Load a config's prompts and render them."""
