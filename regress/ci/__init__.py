"""The GitHub Action: events in; a commit, a comment and an alert out."""
