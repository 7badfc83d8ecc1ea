"""Wire formats. Each is a subclass of `Api` in a module of its own."""
