"""What the Snakemake rules ask for, and the jobs that they run."""
