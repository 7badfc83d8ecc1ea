"""Where runs are kept: in a folder, or on a git branch."""
