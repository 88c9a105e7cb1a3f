"""What the rules run: a file a job, whose `main` takes the arguments that `dag/` works out."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:  # for `dag/job.py`
    from avlearn.jobs import (  # noqa: F401
        choose,
        comparison,
        cue,
        data_report,
        decode,
        detection,
        detector,
        download,
        export_npy,
        extract,
        features,
        folds,
        index,
        losses,
        model,
        names,
        page,
        plan,
        results,
        solve_flow,
        stream_inputs,
        study,
        study_pages,
        train,
        vocabulary,
        weights,
    )
