"""Turn a function into a decision tree by running it on inputs that stand for many values at once.

Each input starts as all the values that it can take. When the function asks something of it that those values answer
differently, the run stops, and is repeated for each group of values that agree. So the tree is exact over the domains,
at the cost of one run for each of its nodes.
"""

import operator
import random
from collections.abc import Callable, Mapping, Sequence
from typing import Any

# An answer, or [input, "values", tree, "values", tree, ..., tree for all other values]: see release_table.h.
Tree = str | list[Any]
Domains = Mapping[str, Sequence[Any]]
CHECKS = 12  # runs on plain values, which catch what an Unknown cannot intercept, such as `is`


def spelled(value: Any) -> str:
    if value is None:
        return "-"
    return str(int(value)) if isinstance(value, bool) else str(value).removeprefix("torch.")


def same(value: Any) -> Any:
    return value


class Fork(BaseException):
    def __init__(self, name: str, groups: list[list[Any]]) -> None:
        self.name = name
        self.groups = groups


class Unknown:
    """A function of one input whose value is still open."""

    def __init__(self, name: str, values: Sequence[Any], derive: Callable[[Any], Any] = same) -> None:
        self._name, self._values, self._derive = name, values, derive

    def _ask(self, question: Callable[[Any], Any]) -> Any:
        groups: dict[Any, list[Any]] = {}
        for value in self._values:
            groups.setdefault(question(self._derive(value)), []).append(value)
        if len(groups) > 1:
            raise Fork(self._name, list(groups.values()))
        return next(iter(groups))

    def _then(self, step: Callable[[Any], Any]) -> "Unknown":
        return Unknown(self._name, self._values, lambda value: step(self._derive(value)))

    def __getattr__(self, name: str) -> "Unknown":
        getattr(self._derive(self._values[0]), name)
        return self._then(lambda value: getattr(value, name))

    def __call__(self, *args: Any) -> Any:
        return self._ask(lambda method: method(*args))

    def __format__(self, style: str) -> str:
        """In a message it leaves a blank, such as {head_size}."""
        plain = self._derive is same and not style and isinstance(self._values[0], int | str)
        return f"{{{self._name}}}" if plain else self._ask(lambda value: format(value, style))

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return type(self._derive(self._values[0]))


def settled(value: Any) -> Any:
    return value._ask(same) if type(value) is Unknown else value


def _add_operators() -> None:
    def comparison(operation: Any) -> Any:
        return lambda self, other: self._ask(lambda value: operation(value, settled(other)))

    def arithmetic(operation: Any) -> Any:
        return lambda self, other: self._then(lambda value: operation(value, settled(other)))

    def reflected(operation: Any) -> Any:
        return lambda self, other: self._then(lambda value: operation(other, value))

    def conversion(function: Any) -> Any:
        return lambda self, *args: self._ask(lambda value: function(value, *args))

    for name in ("eq", "ne", "lt", "le", "gt", "ge", "contains"):
        setattr(Unknown, f"__{name}__", comparison(getattr(operator, name)))
    for name in ("add", "sub", "mul", "floordiv", "truediv", "mod", "pow", "and"):
        setattr(Unknown, f"__{name}__", arithmetic(getattr(operator, f"__{name}__")))
        setattr(Unknown, f"__r{name}__", reflected(getattr(operator, f"__{name}__")))
    for function in (bool, int, float, str, repr, hash, operator.index):
        setattr(Unknown, f"__{function.__name__}__", conversion(function))


_add_operators()


class Inputs:
    """`inputs.name` is a plain value where only one is left, or where Python would not let an Unknown stand in."""

    def __init__(self) -> None:
        self.open: Domains = {}

    def __getattr__(self, name: str) -> Any:
        values = self.open[name]
        if len(values) == 1:
            return values[0]
        if isinstance(values[0], bool):
            raise Fork(name, [[value] for value in values])
        if None in values:
            raise Fork(name, [[None], [value for value in values if value is not None]])
        return Unknown(name, values)


inputs = Inputs()


def branch(name: str, arms: list[tuple[list[str], Tree]], other: str) -> Tree:
    """One node. Equal arms become one, and so does a second question about the same input."""
    merged: list[tuple[list[str], Tree]] = []
    for values, tree in arms:
        for value in values:
            below = follow(tree, {name: value}, only=name)
            known = next((arm for arm in merged if arm[1] == below), None)
            if known:
                known[0].append(value)
            else:
                merged.append(([value], below))
    merged.sort(key=lambda arm: (other in arm[0], len(arm[0])))
    if len(merged) == 1:
        return merged[0][1]
    listed = [part for values, tree in merged[:-1] for part in (" ".join(values), tree)]
    return [name, *listed, merged[-1][1]]


def follow(tree: Tree, facts: Mapping[str, str], only: str | None = None) -> Tree:
    while isinstance(tree, list) and only in (None, tree[0]):
        arms = zip(tree[1:-1:2], tree[2:-1:2], strict=True)
        tree = next((below for values, below in arms if facts[tree[0]] in values.split()), tree[-1])
    return tree


def trace(function: Callable[[], str], domains: Domains) -> Tree:
    """The last value of a domain stands for all values outside it."""

    def explore(still_open: Domains) -> Tree:
        inputs.open = still_open
        try:
            return function()
        except Fork as fork:
            name, groups = fork.name, fork.groups
        arms = [([spelled(value) for value in group], explore({**still_open, name: group})) for group in groups]
        return branch(name, arms, spelled(domains[name][-1]))

    tree = explore(domains)
    chance = random.Random(0)
    for _ in range(CHECKS if isinstance(tree, list) else 2):
        point = {name: chance.choice(values) for name, values in domains.items()}
        inputs.open = {name: [value] for name, value in point.items()}
        facts = {name: spelled(value) for name, value in point.items()}
        expected = str(follow(tree, facts))
        for name, value in facts.items():
            expected = expected.replace(f"{{{name}}}", value)
        if function() != expected:
            raise RuntimeError(f"the traced tree is wrong at {point}: {function()!r} is not in {tree}")
    return tree
