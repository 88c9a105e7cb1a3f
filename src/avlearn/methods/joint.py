"""Joint training: each phase trains a new network on every class so far. The upper bound."""

from avlearn.config.methods import Training
from avlearn.methods.neural import NeuralLearner


class Joint(NeuralLearner[Training]):
    sees_all_clips = True
