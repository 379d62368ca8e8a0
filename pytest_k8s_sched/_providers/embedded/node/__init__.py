"""What real nodes do, simulated: kubelets, storage and metrics."""
