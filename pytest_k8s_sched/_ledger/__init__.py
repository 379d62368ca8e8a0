"""What was changed, and its undoing."""
