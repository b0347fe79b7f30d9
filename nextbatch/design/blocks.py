"""Dividing a design's runs into blocks that disturb its effects least."""

import numpy as np

from nextbatch.design.effects import Effects
from nextbatch.design.space import Rows
from nextbatch.spec.recipes import Floats


def divide(codes: Floats, effects: Effects, count: int, rng: np.random.Generator) -> Rows:
    """The block of each run. Runs are swapped until each effect's mean is as nearly the same in
    every block as it can be (Nguyen 2001), main effects first."""
    n, matrix = len(codes), effects(codes)
    centred = np.nan_to_num(matrix - matrix.mean(axis=0))
    centred *= np.where(effects.orders == 1, 4.0, 1.0) / (centred.std(axis=0) + 1e-9)
    gram, mains = centred @ centred.T, matrix[:, effects.orders == 1]
    # For a central composite design, the textbook keeps the corners apart from the axial points.
    starts = [np.abs(mains).sum(axis=1).argsort(kind="stable").argsort() * count // n]
    for _ in range(200):
        # Blocks by the signs of interactions are the textbook's answer for two-level designs.
        words = rng.random((count.bit_length() - 1, 1, mains.shape[1])) < 0.65
        order = np.lexsort([rng.random(n), *np.where(words, np.sign(mains), 1).prod(axis=2)])
        starts.append(order.argsort() * count // n)

    def imbalance(blocks: Rows) -> float:
        return float(np.square(np.eye(count)[blocks].T @ centred).sum())

    starts = sorted(starts, key=imbalance)[: max(1, min(40, 4000 // n))]
    return min((_swapped(gram, blocks, count) for blocks in starts), key=imbalance)


def _swapped(gram: Floats, blocks: Rows, count: int) -> Rows:
    apart = np.add.outer(gram.diagonal(), gram.diagonal()) - 2 * gram
    for _ in blocks:
        pull = (gram @ np.eye(count)[blocks])[:, blocks]
        pull -= pull.diagonal()[:, None].copy()
        change = pull + pull.T + apart
        i, j = np.unravel_index(change.argmin(), change.shape)
        if change[i, j] > -1e-6:
            break
        blocks[[i, j]] = blocks[[j, i]]
    return blocks
