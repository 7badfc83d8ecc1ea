"""Sampling, and the stages that lead from samples to a verdict. Start at `evaluate.py`."""
