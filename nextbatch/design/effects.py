"""The effects that a design is to estimate, as the columns of a regression."""

import math
import re
from collections.abc import Sequence
from itertools import combinations, product

import numpy as np

from nextbatch.design.options import OptionError
from nextbatch.design.space import Space
from nextbatch.errors import did_you_mean
from nextbatch.spec.evaluate import evaluate
from nextbatch.spec.recipes import Flags, Floats, by_name

MODELS = ("linear", "interactions", "quadratic")
MAX_TERMS = 300
MEAN = "mean"

Term = tuple[str, ...]
"""The variables or features that are multiplied together; none for the mean."""


class TooManyTermsError(OptionError):
    """The model is larger than any design here can be made for."""


def terms_of(space: Space, effects: str | Sequence[str]) -> list[Term]:
    """From words such as "linear, a*b, c**2". The parts of a mixture come before the mean, which
    they make redundant: that gives Scheffé's polynomials."""
    process = [factor.name for factor in space.process]
    parts = [part.name for mixture in space.mixtures for part in mixture.parts]
    terms: list[Term] = []
    for word in re.split(r"[,+]", effects if isinstance(effects, str) else ",".join(effects)):
        if (model := word.strip().casefold()) in MODELS:
            terms += [(name,) for name in parts + process]
            terms += combinations(parts + process, 2) if model != "linear" else ()
            curved = (f.name for f in space.process if f.has_middle and model == "quadratic")
            terms += [(name, name) for name in curved]
        elif model:
            terms.append(_term(word, parts + process + _features(space)))
    terms = list({tuple(sorted(term)): term for term in [(), *terms]}.values())
    return sorted(terms, key=lambda term: len(term) - 2 * (len(term) == 1 and term[0] in parts))


def _features(space: Space) -> list[str]:
    varied = {factor.name for factor in space.factors}
    return [name for name in space.spec.features if space.spec.formulas[name].names & varied]


def _term(text: str, known: list[str]) -> Term:
    names: list[str] = []
    for piece in re.split(r"[*:]", text.replace("**", "^")):
        name, _, power = (part.strip() for part in piece.partition("^"))
        if name not in known:
            hint = did_you_mean(name, [*known, *MODELS])
            raise OptionError(f'The effect "{text.strip()}": "{name}" is not varied here. {hint}')
        if power not in ("", "1", "2", "3", "4"):
            raise OptionError(f'The effect "{text.strip()}": a power is 2, 3 or 4.')
        names += [name] * int(power or 1)
    return tuple(names)


class Effects:
    """Maps codes `n x d` to the model matrix `n x p`.

    An amount is coded from -1 to 1, a part of a mixture as its pseudo-component, and a category
    by Helmert's contrasts with a mean square of one. A column that the rules make a combination
    of earlier ones is left out.
    """

    def __init__(self, space: Space, terms: Sequence[Term], most: int = MAX_TERMS) -> None:
        self._space = space
        used = {name for term in terms for name in term}
        self._ranges = {}
        for name in (name for name in space.spec.features if name in used):
            values = self._feature(name, space.pool)
            if not np.isfinite(values).all() or not np.ptp(values):
                raise OptionError(f"{name} is constant, or undefined for some recipes.")
            self._ranges[name] = values.min(), values.max()
        self._labels = [MEAN]
        self._places: dict[str, range] = {}
        for name, labels in self._bases().items():
            self._places[name] = range(len(self._labels), len(self._labels) + len(labels))
            self._labels += labels
        factors = [[self._places[name] for name in term] for term in terms]
        if (size := sum(math.prod(map(len, places)) for places in factors)) > most:
            raise TooManyTermsError(
                f"These effects have {size:,} terms, and the limit is {most}. "
                "List the ones that matter, or hold some variables."
            )
        width = max(1, *map(len, terms))
        rows = [row + (0,) * (width - len(row)) for places in factors for row in product(*places)]
        self._products = np.array(rows)
        self._products = self._products[independent(self(space.pool))]

    def __len__(self) -> int:
        return len(self._products)

    @property
    def names(self) -> list[str]:
        names = []
        for row in self._products:
            labels = [self._labels[place] for place in row if place]
            powers = {label: labels.count(label) for label in labels}
            names.append("*".join(k if p == 1 else f"{k}**{p}" for k, p in powers.items()) or MEAN)
        return names

    @property
    def orders(self) -> Floats:
        """How many variables each column multiplies."""
        return np.asarray((self._products > 0).sum(axis=1), dtype=float)

    def __call__(self, codes: Floats) -> Floats:
        space = self._space
        bases: dict[str, Floats] = {}
        for factor in space.process:
            settings = codes[:, factor.column]
            if factor.unordered:
                place = np.searchsorted(factor.levels, settings)[:, None]
                k = np.arange(1, len(factor.levels))
                contrast = np.where(place == k, k, -1.0 * (place < k))
                bases[factor.name] = contrast * np.sqrt(len(factor.levels) / (k * (k + 1)))
            else:
                bases[factor.name] = factor.coded(settings)
        for mixture in space.mixtures:
            shares = mixture.shares(codes[:, mixture.columns])
            bases |= {part.name: shares[:, j] for j, part in enumerate(mixture.parts)}
        for name, (low, high) in self._ranges.items():
            bases[name] = 2 * (self._feature(name, codes) - low) / (high - low) - 1
        columns = np.vstack([np.ones(len(codes)), *(bases[name].T for name in self._places)])
        first, *others = self._products.T
        matrix = columns[first]
        for places in others:
            matrix *= columns[places]
        return np.asarray(matrix.T)

    def defined(self, codes: Floats) -> Floats:
        """The recipes for which each feature among the effects has a value."""
        return np.asarray(codes[np.isfinite(self(codes)).all(axis=1)])

    def _bases(self) -> dict[str, list[str]]:
        bases = {name: [name] for name in self._ranges}
        for factor in self._space.factors:
            choices = factor.variable.choices
            bases[factor.name] = [factor.name]
            if choices and len(factor.levels) > 2:
                bases[factor.name] = [
                    f"{factor.name}[{choices[int(c)]}]" for c in factor.levels[1:]
                ]
        return bases

    def _feature(self, name: str, codes: Floats) -> Floats:
        values = by_name(self._space.spec, codes) | self._space.fixed
        found = evaluate(self._space.spec.formulas[name], values)
        return np.where(np.isfinite(found), found, np.nan)  # Sums of infinities would warn.


def independent(matrix: Floats) -> Flags:
    """Which columns are no combination of the columns before them, by Gram-Schmidt."""
    basis = np.zeros((0, len(matrix)))
    kept = np.zeros(matrix.shape[1], dtype=bool)
    for j, column in enumerate(matrix.T):
        rest = column - (basis @ column) @ basis
        rest -= (basis @ rest) @ basis
        if (size := np.linalg.norm(rest)) > 1e-7 * np.linalg.norm(column):
            basis, kept[j] = np.vstack([basis, rest / size]), True
    return kept
