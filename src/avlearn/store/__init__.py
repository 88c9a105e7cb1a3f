"""Immutable Zarr batches, and the dataset views made of them."""
