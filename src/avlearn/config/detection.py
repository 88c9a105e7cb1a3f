"""The `detection` key. docs/detection-system.md explains the settings."""

from pydantic import Field, PositiveFloat, PositiveInt

from avlearn.config.section import Section


class Detection(Section):
    words: PositiveInt = 4096
    gaussians: PositiveInt = 256
    vocabulary_frames: PositiveInt = 200_000  # at most; 100 make a second
    rounds: PositiveInt = 10  # of Negative Bootstrap
    bags: PositiveInt = 5  # at most
    bag_size: PositiveInt = 500  # positive examples in a bag, at most
    costs: list[PositiveFloat] = Field(default=[1.0, 0.1, 10.0], min_length=1)  # the SVMs' C; the first wins a tie
    smoothing: PositiveInt = 3  # frames or segments in the moving average
