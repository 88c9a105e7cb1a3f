"""Fine-tuning: each phase trains on its own clips alone. The lower bound."""

from avlearn.config.methods import Training
from avlearn.methods.neural import NeuralLearner


class FineTune(NeuralLearner[Training]):
    pass
