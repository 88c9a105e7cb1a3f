# snakemake --workflow-profile slurm; docs/cluster.md shows how to name an account and partitions.
# Each rule derives its memory, time and GPU from its size.
__use_yte__: true
__definitions__:
  - from avlearn.extras import slurm_executor
executor: ?slurm_executor()  # "slurm", or a message that names the extra to install
jobs: 200
local-cores: 4  # the plan, the weights and the reports run on the submitting node
retries: 3  # after pre-emption or a low guess; memory and time double each time
keep-going: true
latency-wait: 60
rerun-incomplete: true
scheduler: greedy
rerun-triggers: [mtime, params, code, software-env]
slurm-init-seconds-before-status-checks: 5
logger: [avlearn]  # a few plain lines and one progress display; --verbose gives Snakemake's own
