"""The built-in tasks. Each is an ordinary Inspect task."""
