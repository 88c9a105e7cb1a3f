"""Clips in, stored features out: finding what a store lacks, making it, and gathering it."""
