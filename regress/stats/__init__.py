"""Arrays in, numbers out. Nothing here knows of runs, limits or verdicts."""
