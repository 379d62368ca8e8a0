"""The steps of `load.py`: restoring what exists, applying manifests, and waiting for both."""
