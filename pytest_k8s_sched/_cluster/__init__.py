"""What a test holds: the cluster, its nodes, namespaces and workloads, and their undo."""
