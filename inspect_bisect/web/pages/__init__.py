"""The screens, and the actions that their forms send."""
