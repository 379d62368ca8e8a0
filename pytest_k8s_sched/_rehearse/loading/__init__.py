"""Filling the embedded cluster with an input, and emptying it again."""
