"""The steps from a screened run to its findings. `engine/evaluate.py` runs them in order."""
