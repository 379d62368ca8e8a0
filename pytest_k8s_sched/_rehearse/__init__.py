"""Snapshots, twins of them, and checks on a twin."""
