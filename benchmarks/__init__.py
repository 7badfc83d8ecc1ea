"""Measurements behind the figures in the docs. Timings are never tests."""
