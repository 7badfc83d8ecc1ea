"""The suite file, its golden set and its prompt are read and validated."""
