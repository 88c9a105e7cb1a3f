"""Class-incremental methods, one a file, and what they share."""
