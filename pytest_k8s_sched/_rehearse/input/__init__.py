"""From documents to what a twin is to hold. Nothing here needs a cluster."""
