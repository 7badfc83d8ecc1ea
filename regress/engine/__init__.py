"""Load, sample, gate, store."""
