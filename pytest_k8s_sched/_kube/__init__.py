"""API calls with retries, the watch cache, and waits. Knows nothing of scheduling."""
