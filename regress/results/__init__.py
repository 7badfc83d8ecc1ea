"""Other tools' results become cases and samples. A case with no sample was skipped."""
