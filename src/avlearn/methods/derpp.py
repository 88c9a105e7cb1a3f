"""DER++ (Buzzega et al. 2020): Dark Experience Replay, with cross-entropy on a second batch of exemplars."""

from torch import Tensor
from torch.nn.functional import cross_entropy

from avlearn.config.methods.rivals import DERPlusPlusSettings
from avlearn.methods.der import DER
from avlearn.models.clips import Clips


class DERPlusPlus(DER):
    settings: DERPlusPlusSettings

    def loss(self, batch: Clips) -> Tensor:
        assert self.memory
        dark, exemplars = super().loss(batch), self.memory[self.memory_rows()]
        labelled = cross_entropy(self.model(exemplars).logits, exemplars.labels)
        return dark + self.summed({"exemplars": self.settings.beta * labelled})
