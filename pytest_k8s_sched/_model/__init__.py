"""Pure functions over Kubernetes objects. No I/O."""
