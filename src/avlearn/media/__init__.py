"""Decoding videos onto the time grid."""
