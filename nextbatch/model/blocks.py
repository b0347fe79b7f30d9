"""Rows cut into blocks of neighbours, which the search for hyperparameters treats as independent.

Its cost then grows in step with the rows, not with their cube (Stein 2008, "A modeling approach
for large spatial datasets"). Predictions still rest on all rows together.
"""

import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from nextbatch.model.likelihood import SILENT, Rows
from nextbatch.model.results import Indices
from nextbatch.spec.recipes import Floats

BLOCK_ROWS = 520
"""Smaller blocks miss weak effects among many variables, and take them for noise."""


def block_count(rows: int) -> int:
    """Past ten blocks they shrink, to spare memory. The sampler never reads so many rows."""
    return math.ceil(rows / (BLOCK_ROWS if rows <= 10 * BLOCK_ROWS else BLOCK_ROWS // 4))


def in_blocks(sets: Sequence[Rows]) -> tuple[Rows, Tensor]:
    """Rows `data sets x 1 x blocks x width x k`, and the place each came from (-1 for padding)."""
    count = block_count(max(len(rows.run) for rows in sets))
    cuts = [_cut(rows.columns.numpy(), np.arange(len(rows.run)), count) for rows in sets]
    width = max(len(block) for cut in cuts for block in cut)
    places, start = np.full((len(sets), 1, count, width), -1), 0
    for i, cut in enumerate(cuts):
        for k, block in enumerate(cut):
            places[i, 0, k, : len(block)] = block + start
        start += len(sets[i].run)
    index = torch.from_numpy(places)
    real = (index >= 0)[..., None]
    rows = Rows(*(torch.cat(field)[index] * real for field in zip(*sets, strict=True)))
    apart = -1 - torch.arange(width)[:, None]
    known = rows.known.masked_fill(~real, SILENT)
    return rows._replace(known=known, run=torch.where(real, rows.run, apart)), index


def in_order(figures: Tensor, index: Tensor) -> Tensor:
    """Figures of one data set's blocks, `1 x S x blocks x width x 1`, as `S x n x 1`."""
    order = index.flatten().argsort()[int((index < 0).sum()) :]
    return figures[0].flatten(1, 2)[:, order]


def _cut(columns: Floats, rows: Indices, count: int) -> list[Indices]:
    """Halves again and again, across the direction in which the rows spread most."""
    if count == 1:
        return [rows]
    centred = columns[rows] - columns[rows].mean(axis=0)
    along = centred @ np.linalg.eigh(centred.T @ centred)[1][:, -1]
    order, half = rows[np.argsort(along, kind="stable")], count // 2
    split = len(rows) * half // count
    return _cut(columns, order[:split], half) + _cut(columns, order[split:], count - half)
