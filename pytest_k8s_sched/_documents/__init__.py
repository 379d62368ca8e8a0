"""Reading users' YAML and JSON."""
