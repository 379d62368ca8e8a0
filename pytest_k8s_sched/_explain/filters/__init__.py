"""Our model of the scheduler's filters. Each says which nodes it rejects, why, and what would help."""
