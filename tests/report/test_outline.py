import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nextbatch.report.outline import outline
from nextbatch.report.style import numbers


def signed_area(loops):
    x, y = loops.T
    return np.nansum(x[:-1] * y[1:] - x[1:] * y[:-1]) / 2


def radius(points):
    return np.hypot(*(points - 0.5).T)


def test_nothing_and_everything():
    assert len(outline(lambda points: np.zeros(len(points), dtype=bool))) == 0
    assert signed_area(outline(lambda points: np.ones(len(points), dtype=bool))) == 1


def test_a_hole_winds_the_other_way():
    ring = outline(lambda points: (radius(points) < 0.45) & (radius(points) > 0.2))
    assert signed_area(ring) == pytest.approx(np.pi * (0.45**2 - 0.2**2), rel=0.005)
    assert np.isnan(ring[:, 0]).sum() == 2


@given(st.integers(0, 10_000))
def test_the_area_is_the_share_of_points_inside(seed):
    rng = np.random.default_rng(seed)
    waves, level = rng.normal(scale=5, size=(2, 3)), rng.normal()

    def inside(points):
        return np.sin(points @ waves + 1).sum(axis=1) > level

    middles = (np.stack(np.mgrid[:200, :200], axis=-1).reshape(-1, 2) + 0.5) / 200
    assert signed_area(outline(inside)) == pytest.approx(inside(middles).mean(), abs=0.01)


@given(st.floats(-1e6, 1e6), st.floats(-12, 9))
def test_rounding_keeps_a_thousandth_of_the_range(offset, power):
    values = 10**power * (offset + np.array([0.0, 0.1234567, 1.0]))
    assert numbers(values) == pytest.approx(values, abs=1e-3 * np.ptp(values), rel=0)


def test_what_is_unknown_becomes_null():
    assert numbers([[1.0, np.nan], [np.inf, 2.0]]) == [[1.0, None], [None, 2.0]]
