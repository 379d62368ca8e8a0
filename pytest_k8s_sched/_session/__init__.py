"""Lifetimes, and the one write path, which guards, journals and invalidates."""
