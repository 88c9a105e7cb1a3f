"""Self-contained models: learning them from videos, and predicting with them."""
