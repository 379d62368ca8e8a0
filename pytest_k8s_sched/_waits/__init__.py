"""The waits that a user asks for."""
