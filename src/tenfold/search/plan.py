"""Arranges candidates as a tree, so that what they have in common is fitted once.

Candidates that begin with the same steps share a trunk. Those that differ only in what a step can
sweep share one branch, with a setting each.
"""

from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from numbers import Number
from typing import Any, NamedTuple

from sklearn import get_config
from sklearn.base import clone
from sklearn.pipeline import Pipeline

from tenfold.base.sweep import Setting
from tenfold.search.sharing import sweepable


@dataclass(frozen=True, eq=False)
class Branch:
    """One step and the settings that one fit of it serves.

    A transformer has the branches `following` each setting. A learner has none, and its
    `candidates` are in the order of its `settings`.
    """

    name: str
    step: Any
    settings: list[Setting]
    candidates: list[int]
    following: list[list["Branch"]]


@dataclass(frozen=True)
class Plan:
    """The tree, and what each named step gets in `fit`. A lone estimator is the step ""."""

    roots: list[Branch]
    step_names: list[str]
    fit_params: dict[str, dict[str, Any]]

    @property
    def learners(self) -> list[Branch]:
        return list(leaves(self.roots))


class _Step(NamedTuple):
    name: str
    base: Any
    params: dict[str, Any]


_Chain = tuple[int, list[_Step]]


def make_plan(
    estimator: Any,
    candidates: Sequence[Setting],
    fit_params: Mapping[str, Any],
    *,
    sweeping: bool = True,
) -> Plan:
    """Plan the fewest fits. Without `sweeping`, only pipeline prefixes are shared."""
    chains = _pipeline_chains(estimator, candidates, fit_params)
    if chains is None:
        chains = [(i, [_Step("", estimator, dict(params))]) for i, params in enumerate(candidates)]
        return Plan(_grow(chains, sweeping), [""], {"": dict(fit_params)})
    names = [name for name, _ in estimator.steps]
    return Plan(_grow(chains, sweeping), names, _by_step(fit_params, names))


def configure(estimator: Any, params: Setting) -> Any:
    """Return an unfitted copy with these parameters, sharing no estimator with the grid."""
    return clone(estimator).set_params(**clone(dict(params), safe=False))


def descendants(branches: Iterable[Branch]) -> Iterator[Branch]:
    """Yield these branches and all that follow them."""
    for branch in branches:
        yield branch
        for following in branch.following:
            yield from descendants(following)


def leaves(branches: Iterable[Branch]) -> Iterator[Branch]:
    return (branch for branch in descendants(branches) if not branch.following)


def prune(branch: Branch, learners: Collection[Branch]) -> Branch | None:
    """Keep the paths to these learners. Every setting stays, so a sweep does the same sums."""
    if not branch.following:
        return branch if branch in learners else None
    following = [
        [kept for child in children if (kept := prune(child, learners))]
        for children in branch.following
    ]
    candidates = [i for children in following for child in children for i in child.candidates]
    return replace(branch, candidates=candidates, following=following) if candidates else None


def is_skipped(step: Any) -> bool:
    return step is None or (isinstance(step, str) and step == "passthrough")


def _by_step(params: Mapping[str, Any], names: Iterable[str]) -> dict[str, dict[str, Any]]:
    by_step: dict[str, dict[str, Any]] = {name: {} for name in names}
    for key, value in params.items():
        name, nested, param = key.partition("__")
        if nested:
            by_step[name][param] = value
    return by_step


def _pipeline_chains(
    pipeline: Any, candidates: Sequence[Setting], fit_params: Mapping[str, Any]
) -> list[_Chain] | None:
    """List each candidate's steps, or return None if it is the pipeline's job to run them.

    That includes every mistake, which the pipeline then reports in its own words.
    """
    if type(pipeline) is not Pipeline:
        return None
    steps = dict(pipeline.steps)
    keys = {key for params in (*candidates, fit_params) for key in params}
    if (
        not 0 < len(steps) == len(pipeline.steps)
        or any(key.partition("__")[0] not in steps for key in keys)
        or any(key in steps for key in fit_params)
        or (fit_params and get_config()["enable_metadata_routing"])
    ):
        return None
    chains = []
    for number, params in enumerate(candidates):
        own = _by_step(params, steps)
        chain = [_Step(name, params.get(name, base), own[name]) for name, base in steps.items()]
        if is_skipped(chain[-1].base) or any(s.params for s in chain if is_skipped(s.base)):
            return None
        chains.append((number, [step for step in chain if not is_skipped(step.base)]))
    return chains


def _grow(chains: Sequence[_Chain], sweeping: bool) -> list[Branch]:
    by_base: dict[Hashable, list[_Chain]] = {}
    for chain in chains:
        step = chain[1][0]
        by_base.setdefault((step.name, id(step.base)), []).append(chain)
    branches = []
    for alike in by_base.values():
        first, *rest = alike[0][1]
        swept = sweepable(first.base, is_last=not rest) if sweeping else frozenset()
        branches += _branch_out(alike, swept, sweeping)
    return branches


def _branch_out(chains: Sequence[_Chain], swept: frozenset[str], sweeping: bool) -> list[Branch]:
    """Group chains whose first step has the same base, by the parameters that are not swept."""
    branches = []
    for members in _grouped(chains, ignoring=swept):
        (name, base, params), *rest = members[0][1]
        step = configure(base, {key: value for key, value in params.items() if key not in swept})
        # What a step can sweep may depend on its other parameters.
        if swept and not swept <= (allowed := sweepable(step, is_last=not rest)):
            branches += _branch_out(members, swept & allowed, sweeping)
            continue
        groups = _grouped(members) if rest else [[member] for member in members]
        settings: list[Setting] = [
            {key: value for key, value in group[0][1][0].params.items() if key in swept}
            for group in groups
        ]
        tails = [[(number, steps[1:]) for number, steps in group] for group in groups]
        following = [_grow(tail, sweeping) for tail in tails] if rest else []
        branches.append(Branch(name, step, settings, [number for number, _ in members], following))
    return branches


def _grouped(chains: Sequence[_Chain], ignoring: Collection[str] = ()) -> list[list[_Chain]]:
    groups: dict[Hashable, list[_Chain]] = {}
    for chain in chains:
        params = chain[1][0].params.items()
        key = frozenset((name, _identity(value)) for name, value in params if name not in ignoring)
        groups.setdefault(key, []).append(chain)
    return list(groups.values())


def _identity(value: Any) -> Hashable:
    """Equal only for values that mean the same: `min_df=1` is not `min_df=1.0`."""
    if isinstance(value, Number | str):
        return type(value), value
    if isinstance(value, tuple | list):
        return type(value), tuple(map(_identity, value))
    return id(value)
