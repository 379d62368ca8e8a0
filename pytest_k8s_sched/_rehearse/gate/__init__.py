"""A result as a gate for pull requests: what is accepted, what is new, and what is luck."""
