"""A case becomes an output: by a model, a function, a command, a service or a column."""
