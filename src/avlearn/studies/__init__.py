"""The papers' tables and figures, for any dataset."""
