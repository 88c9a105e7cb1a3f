"""Answers to Snakemake: what each rule needs, and its job's arguments. Nothing here imports torch or writes a file."""
