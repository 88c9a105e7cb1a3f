"""`avlearn inspect`: looking inside stores, batches, phases and models."""
