"""Content digests: what clips, extractors, batches and runs are known by."""

import hashlib
import json
from pathlib import Path


def canonical(value: object) -> str:
    return json.dumps(value, sort_keys=True, separators=(",", ":"))


def digest(*values: object) -> str:
    """80 bits of the SHA-256 of JSON values."""
    return hashlib.sha256(canonical(values).encode()).hexdigest()[:20]


def derive_seed(*values: object) -> int:
    """An independent random seed for each combination of values."""
    return int(digest(*values)[:15], 16)


def file_sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
