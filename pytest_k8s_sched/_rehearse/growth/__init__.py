"""Pools that gain nodes for Pending pods, as under cluster-autoscaler or Karpenter."""
