"""Plain replay: fine-tuning on the new clips and the exemplars together."""

from avlearn.config.methods import ReplaySettings
from avlearn.methods.rehearsal import MixedRehearsal


class Replay(MixedRehearsal[ReplaySettings]):
    pass
