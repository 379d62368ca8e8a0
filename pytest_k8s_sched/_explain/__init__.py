"""Evidence, scores, diagnoses and reports: why pods are where they are."""
