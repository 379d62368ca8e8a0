"""Reads and waits, and the probes that show what a component has seen."""
