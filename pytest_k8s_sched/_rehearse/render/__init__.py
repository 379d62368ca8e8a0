"""From a repository as it lies to documents, with kustomize and Helm."""
