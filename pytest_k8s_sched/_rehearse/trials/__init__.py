"""Disrupting a twin, and judging what becomes of its workloads."""
