"""Quantities, requests, quotas, and the plan that levels nodes."""
