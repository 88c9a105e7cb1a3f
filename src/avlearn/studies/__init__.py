"""The HAD paper's tables and figures, for any dataset."""
