"""Pods and rules of our own, which show what a scheduler or admission has seen."""
