"""Videos to class-incremental results. Settings come from the working directory's config.yaml."""

import time
from pathlib import Path

from snakemake.utils import min_version

min_version("9.27")

STARTED = time.time() - 1  # file times are coarser than the clock

if Path("config.yaml").exists():

    configfile: "config.yaml"


include: "workflow/rules/common.smk"


rule all:
    input:
        explained(lambda w: experiments.default_targets()),
    default_target: True


include: "workflow/rules/plan.smk"
include: "workflow/rules/extract.smk"
include: "workflow/rules/train.smk"
include: "workflow/rules/report.smk"
include: "workflow/rules/studies.smk"


onsuccess:
    print_tables(STARTED)


onerror:
    print_errors(STARTED)
