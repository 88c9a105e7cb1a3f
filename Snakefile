"""Videos to class-incremental results. Settings come from the working directory's config.yaml."""

import time
from pathlib import Path

from snakemake.utils import min_version

from avlearn.config.file import read_settings
from avlearn.dag.terminal import explained, repeat_errors, say, say_results

min_version("9.27")

STARTED = time.time() - 1  # file times are coarser than the clock

if explained(read_settings)(Path("config.yaml")):

    configfile: "config.yaml"


for file in workflow.configfiles:
    explained(read_settings)(Path(file))


include: "workflow/rules/common.smk"


rule all:
    input:
        explained(default_targets),
    default_target: True


include: "workflow/rules/plan.smk"
include: "workflow/rules/extract.smk"
include: "workflow/rules/data.smk"
include: "workflow/rules/train.smk"
include: "workflow/rules/detect.smk"
include: "workflow/rules/report.smk"
include: "workflow/rules/studies.smk"


onstart:
    for batch in project.to_fill:  # so that other datasets' plans count on them
        batch.claim(invocation.current())
    if workflow.local_exec:
        environment.offer_warm_starts()
    if workflow.local_exec and len(GPUS) > 1:
        workflow.register_resource("gpu", len(GPUS))
        gpus.share(GPUS)


onsuccess:
    say_results(STARTED)


onerror:
    repeat_errors(STARTED)
