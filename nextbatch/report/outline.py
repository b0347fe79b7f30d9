"""The edge of a region of the unit square that is known only by a yes-or-no test."""

from collections.abc import Callable, Iterator

import numpy as np

from nextbatch.spec.recipes import Flags, Floats

_HALVINGS = 6

Crossing = tuple[int, int, int, int]
"""A grid point inside the region, and the step from it to a neighbour outside."""


def outline(inside: Callable[[Floats], Flags], shape: tuple[int, int] = (41, 41)) -> Floats:
    """Closed loops `n x 2`, each followed by a row of NaN. A hole winds the other way.

    The edge is followed on a grid, and then placed between the grid's points by bisection.
    """
    u, v = (np.linspace(0, 1, size) for size in shape)
    grid = np.stack(np.meshgrid(u, v, indexing="ij"), axis=-1)
    # A border that lies outside, yet on the square's sides, closes the loops along those sides.
    flags = np.pad(inside(grid.reshape(-1, 2)).reshape(shape), 1)
    grid = np.pad(grid, ((1, 1), (1, 1), (0, 0)), mode="edge")
    if not (loops := list(_loops(flags))):
        return np.empty((0, 2))
    i, j, di, dj = np.concatenate(loops).T
    near, far = grid[i, j], grid[i + di, j + dj]
    for _ in range(_HALVINGS):
        middle = (near + far) / 2
        within = inside(middle)[:, None]
        near, far = np.where(within, middle, near), np.where(within, far, middle)
    pieces = np.split((near + far) / 2, np.cumsum([len(loop) for loop in loops])[:-1])
    return np.vstack([part for piece in pieces for part in (_corners(piece), [[np.nan] * 2])])


def _loops(flags: Flags) -> Iterator[list[Crossing]]:
    seen: set[Crossing] = set()
    for start in np.argwhere(flags[:-1] & ~flags[1:]).tolist():
        crossing, loop = (start[0], start[1], 1, 0), []
        while crossing not in seen:
            seen.add(crossing)
            loop.append(crossing)
            i, j, di, dj = crossing
            ti, tj = -dj, di
            if not flags[i + ti, j + tj]:
                crossing = (i, j, ti, tj)
            elif flags[i + ti + di, j + tj + dj]:
                crossing = (i + ti + di, j + tj + dj, -ti, -tj)
            else:
                crossing = (i + ti, j + tj, di, dj)
        if loop:
            yield loop


def _corners(loop: Floats) -> Floats:
    """Closed, and without the points that lie within a level or upright stretch."""
    closed = np.vstack([loop, loop[:1]])
    closed = closed[np.append(True, np.diff(closed, axis=0).any(axis=1))]
    idle = ((closed[:-2] == closed[1:-1]) & (closed[1:-1] == closed[2:])).any(axis=1)
    return np.asarray(np.delete(closed, np.flatnonzero(idle) + 1, axis=0))
