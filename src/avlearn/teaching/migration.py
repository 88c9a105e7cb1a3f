"""Bringing a classifier that an earlier release saved to the present format."""

import json

import numpy as np

# In format 1, these names stood for avlearn's own variants, and not for the paper's methods.
RENAMED = {
    "three_stream": "raised",
    "three_stream_cd": "raised_cd",
    "three_stream_cd_tfd": "raised_cd_tfd",
    "three_stream_cd_tfd_sfd": "raised_cd_tfd_sfd",
}
FORMAT_1_HAD = {"classification": "new_classes", "correlation_mean": "entries", "old_dropout": "none"}


def from_format_1(text: str, arrays: dict[str, np.ndarray]) -> tuple[str, dict[str, np.ndarray]]:
    """The header and arrays with which a model goes on learning by the rule that made it."""
    header = json.loads(text)
    description = header["description"]
    description["method"] = RENAMED.get(description["method"], description["method"])
    if description["method"] == "had":
        header["settings"] |= FORMAT_1_HAD
    moved = {name.replace("weights.tails.", "weights.network.tails.", 1): values for name, values in arrays.items()}
    return json.dumps(header), moved
