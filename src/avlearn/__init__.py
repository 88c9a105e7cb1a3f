"""Class-incremental audio-visual video recognition."""

__version__ = "0.1.0"
