"""Finding the guilty edit by asking mixes of the old target and the new."""
