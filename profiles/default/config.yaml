# Snakemake reads this without being asked.
rerun-incomplete: true  # a killed job resumes from what it saved
scheduler: greedy  # needs no solver, and starts many small jobs sooner
rerun-triggers: [mtime, params, code, software-env]  # not input, since finished batches and runs drop theirs
logger: [avlearn]  # a few plain lines and one progress display; --verbose gives Snakemake's own
