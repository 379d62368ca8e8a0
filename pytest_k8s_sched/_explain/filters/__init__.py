"""What a pod asks of a node. Each demand says which nodes it shuts out, why, and what would help."""
