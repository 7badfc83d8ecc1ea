"""Getting a reply from a model: wire formats, retries, pacing, the cache and the budget."""
