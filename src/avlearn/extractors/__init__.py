"""Frozen backbones, and running them on a device."""
