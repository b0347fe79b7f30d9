"""How far a recipe lies from the runs, and whether predicting it is an extrapolation."""

import torch
from torch import Tensor

from nextbatch.model.encoding import Encoding
from nextbatch.spec import Spec

_MARGIN = 0.05
"""The share of an input's range by which a recipe may pass the runs and still be among them."""
_SPACING_SAMPLE = 1000


class Neighbourhood:
    """The runs `n x d` of this campaign."""

    def __init__(self, spec: Spec, runs: Tensor) -> None:
        self._encoding = encoding = Encoding(spec.changed(model={}), runs.numpy())
        kinds = [(i.name in spec.recipe_variables, i.kind) for i in encoding.inputs]
        owners = [kinds[i] for i in encoding.owner]
        self._chosen = torch.tensor([own and kind != "descriptors" for own, kind in owners])
        self._count = max(len(spec.recipe_variables), 1)
        columns = encoding(runs)
        self._low, self._high = columns.amin(0) - _MARGIN, columns.amax(0) + _MARGIN
        self._runs = torch.unique(columns * self._chosen, dim=0)
        sample = self._runs[:: 1 + len(self._runs) // _SPACING_SAMPLE]
        gaps = torch.cdist(sample, self._runs).topk(min(2, len(self._runs)), largest=False).values
        self._spacing = gaps[:, -1].max()

    def __call__(self, codes: Tensor) -> tuple[Tensor, Tensor]:
        """The root mean square share of the ranges to the nearest run; and whether the recipe is
        outside what the runs span, or lonelier than the loneliest run."""
        columns = self._encoding(codes)
        nearest = torch.cdist(columns * self._chosen, self._runs).amin(1)
        nearest = nearest.masked_fill(nearest < 1e-6, 0.0)
        outside = ((columns < self._low) | (columns > self._high)).any(1)
        return nearest / self._count**0.5, outside | (nearest > self._spacing + 1e-6)
