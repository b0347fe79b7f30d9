"""The expression language: text to a checked tree. Nothing here reaches `eval`."""

import ast
import keyword
import math
import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

from nextbatch.errors import SpecError, did_you_mean

MAX_CHARACTERS = 10_000
MAX_DEPTH = 60
MAX_NODES = 20_000

COMPARISONS = ("<", "<=", ">", ">=", "==", "!=")
_UNARY_FUNCTIONS = ("log", "exp", "sqrt", "abs")
FUNCTIONS = (*_UNARY_FUNCTIONS, "min", "max", "nonzero")
_OPERATORS: dict[type[ast.AST], str] = {
    **dict(zip((ast.Lt, ast.LtE, ast.Gt, ast.GtE, ast.Eq, ast.NotEq), COMPARISONS, strict=True)),
    ast.Mult: "*",
    ast.Div: "/",
    ast.Pow: "**",
    ast.And: "and",
    ast.Or: "or",
}
_TYPOGRAPHY = str.maketrans(
    {"≤": "<=", "≥": ">=", "≠": "!=", "×": "*", "−": "-", "“": '"', "”": '"', "\xa0": " "}
)
_WORD = re.compile(r""""[^"]*"|'[^']*'|\w+""")


@dataclass(frozen=True)
class Node:
    """One operation of an expression.

    `op` is "number" or "name" (leaves), "+" (any number of terms), "neg", "*", "/", "**", a
    comparison of two arguments, "and", "or", "not", or a function. Features are written out, so a
    name is a variable or a measured outcome. A category is the number of its place in `choices`.
    """

    op: str
    args: tuple["Node", ...] = ()
    number: float = 0.0
    name: str = ""

    @cached_property
    def names(self) -> frozenset[str]:
        return frozenset([self.name] if self.name else []).union(*(a.names for a in self.args))

    @cached_property
    def size(self) -> int:
        return 1 + sum(arg.size for arg in self.args)

    @cached_property
    def depth(self) -> int:
        return 1 + max((arg.depth for arg in self.args), default=0)

    @property
    def conjuncts(self) -> list["Node"]:
        """The conditions that must all hold, with each "and" taken apart."""
        return [part for arg in self.args for part in arg.conjuncts] if self.op == "and" else [self]

    @property
    def is_condition(self) -> bool:
        return self.op in (*COMPARISONS, "and", "or", "not")


def parse(text: str, scope: Mapping[str, Node], choices: Mapping[str, Sequence[str]]) -> Node:
    """The tree of `text`. `scope` holds what each name stands for, `choices` the categories."""
    if len(text) > MAX_CHARACTERS:
        raise SpecError(f"an expression may have at most {MAX_CHARACTERS:,} characters.")
    too_large = SpecError(
        f"with its features written out, an expression may nest {MAX_DEPTH} deep "
        f"and have {MAX_NODES:,} terms."
    )
    source = text.translate(_TYPOGRAPHY).replace("\n", " ").strip()
    source = _WORD.sub(lambda word: _escaped(word[0]), source)
    scope = {_escaped(name): node for name, node in scope.items()}
    choices = {_escaped(name): listed for name, listed in choices.items()}
    try:
        tree = _Reader(scope, choices).read(ast.parse(source, mode="eval").body)
    except SyntaxError as error:
        raise SpecError(
            f'cannot read "{text[:200]}". Write "==" for equal, "*" for times and 0.5 for a half, '
            "and close every bracket."
        ) from error
    except (RecursionError, MemoryError, OverflowError) as error:
        raise too_large from error
    if tree.depth > MAX_DEPTH or tree.size > MAX_NODES:
        raise too_large
    return tree


def _escaped(word: str) -> str:
    """A name as Python's parser reads it: `yield` is a chemist's name, and µ becomes Greek."""
    if keyword.iskeyword(word) and word not in ("and", "or", "not"):
        return f"_{word}"
    return unicodedata.normalize("NFKC", word) if word.isidentifier() else word


@dataclass(frozen=True)
class _Reader:
    """The allow-list: any syntax that `read` does not name is refused."""

    scope: Mapping[str, Node]
    choices: Mapping[str, Sequence[str]]

    def read(self, syntax: ast.expr) -> Node:
        match syntax:
            case ast.Constant(int() | float() as number) if math.isfinite(number):
                return Node("number", number=float(number))
            case ast.Name(name) if name in self.choices:
                example = f'{name} == "{self.choices[name][0]}"'
                raise SpecError(f"{name} is a category, not a number. Compare it: {example}.")
            case ast.Name(name) if name in self.scope:
                return self.scope[name]
            case ast.Name(name):
                hint = did_you_mean(name, (known.lstrip("_") for known in self.scope))
                raise SpecError(f'unknown name "{name.lstrip("_")}". {hint}')
            case ast.UnaryOp(ast.UAdd(), operand):
                return self.read(operand)
            case ast.UnaryOp(ast.USub(), operand):
                return _negated(self.read(operand))
            case ast.UnaryOp(ast.Not(), operand):
                return Node("not", (self.condition(operand),))
            case ast.BinOp(left, ast.Add() | ast.Sub() as op, right):
                first, last = self.read(left), self.read(right)
                last = _negated(last) if isinstance(op, ast.Sub) else last
                return Node("+", (*(first.args if first.op == "+" else (first,)), last))
            case ast.BinOp(left, op, right) if type(op) in _OPERATORS:
                return Node(_OPERATORS[type(op)], (self.read(left), self.read(right)))
            case ast.BoolOp(joiner, parts):
                return Node(_OPERATORS[type(joiner)], tuple(map(self.condition, parts)))
            case ast.Compare(left, ops, rest) if all(type(op) in _OPERATORS for op in ops):
                sides = zip(ops, pairwise([left, *rest]), strict=True)
                links = tuple(self.comparison(_OPERATORS[type(op)], *pair) for op, pair in sides)
                return links[0] if len(links) == 1 else Node("and", links)
            case ast.Call(ast.Name(name), [first_arg, *more], []) if name in FUNCTIONS:
                if more and name in _UNARY_FUNCTIONS:
                    raise SpecError(f"{name}() takes one value.")
                return Node(name, tuple(map(self.read, [first_arg, *more])))
        raise SpecError(
            f'"{ast.unparse(syntax)[:200]}" is not allowed. An expression has numbers (0.5, not '
            f"0,5), names, + - * / **, comparisons, and, or, not, and {', '.join(FUNCTIONS)}."
        )

    def condition(self, syntax: ast.expr) -> Node:
        node = self.read(syntax)
        if not node.is_condition:
            raise SpecError(f'"{ast.unparse(syntax)}" is a number where a comparison is needed.')
        return node

    def comparison(self, op: str, left: ast.expr, right: ast.expr) -> Node:
        match (right, left) if isinstance(left, ast.Constant) else (left, right):
            case ast.Name(name), ast.Constant(value) if name in self.choices:
                known, category = list(self.choices[name]), str(value)
                if op not in ("==", "!="):
                    raise SpecError(f"{name} is a category: compare it with == or !=.")
                if category not in known:
                    hint = did_you_mean(category, known)
                    raise SpecError(f'"{category}" is not a choice of {name}. {hint}')
                return Node(op, (self.scope[name], Node("number", number=known.index(category))))
        return Node(op, (self.read(left), self.read(right)))


def _negated(node: Node) -> Node:
    return Node("number", number=-node.number) if node.op == "number" else Node("neg", (node,))
