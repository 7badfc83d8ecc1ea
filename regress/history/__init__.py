"""What came before a run: its baseline, earlier commits, and drops that were accepted."""
