"""Changes of several steps."""
