"""Dataset layouts to one clip table, its split, and its division into phases."""
