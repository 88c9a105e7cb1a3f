"""The typed configuration. Nothing here imports torch: the Snakefile reads it."""
