"""A prompt's coverage in the terminal, as JSON and as a page."""
