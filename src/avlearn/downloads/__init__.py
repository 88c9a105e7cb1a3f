"""Fetching the datasets that have direct public archives."""
