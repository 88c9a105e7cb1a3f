"""The commands that look after a working directory: `status`, `verify` and `clean`."""
