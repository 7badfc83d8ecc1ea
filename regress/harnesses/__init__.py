"""Another tool holds the cases and the checks. We choose what it runs, and read its results."""
