"""Backbones' records in the user's cache. Making one takes seconds, to import libraries and to hash the weights."""

from contextlib import suppress
from pathlib import Path

from avlearn.config.features import BackboneChoice, Stream
from avlearn.datasets.listing import stamp
from avlearn.extractors.backbone import Backbone
from avlearn.files import write_text
from avlearn.hashing import digest
from avlearn.user_cache import private_store, writing_to_cache

PACKAGE = Path(__file__).parents[1]


def remembered(choice: BackboneChoice, stream: Stream, folder: Path) -> Backbone:
    """What `resolve` gives, for as long as the user's files of this model and the code stay the same."""
    sources = [*choice.local_files(folder), *sorted(PACKAGE.glob("extractors/**/*.py")), PACKAGE / "media/grid.py"]
    key = digest(choice.model_dump(), stream, [(str(file.absolute()), stamp(file)) for file in sources])
    with suppress(OSError, ValueError):
        return Backbone.model_validate_json((private_store() / "backbones" / key).read_bytes())
    from avlearn.extractors.resolve import resolve
    from avlearn.extractors.weights import announce_downloads

    announce_downloads([choice], folder)
    backbone = resolve(choice, stream, folder)
    with writing_to_cache():
        write_text(private_store() / "backbones" / key, backbone.model_dump_json())
    return backbone
