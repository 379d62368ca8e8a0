"""How full a twin is, how much more it takes, and how few nodes would do."""
