"""Did this prompt change make things worse? The commands live in `regress.cli`."""

__version__ = "1.1.0"

__all__ = ["__version__"]
