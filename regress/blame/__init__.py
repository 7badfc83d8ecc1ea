"""A change is split into edits, the guilty ones are found, and a patch undoes them."""
