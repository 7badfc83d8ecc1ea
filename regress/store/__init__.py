"""Where runs are kept, and which of them is the baseline."""
