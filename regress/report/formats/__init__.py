"""One module for each output: the comment, the page, the terminal, Slack, exports and images."""
