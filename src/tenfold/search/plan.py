"""Arranges candidates as a tree, so that what they have in common is fitted once.

Candidates that begin with the same steps share a trunk. Those that differ only in what a step can
sweep share one stage, with a setting each.
"""

from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from inspect import signature
from numbers import Number
from typing import Any, NamedTuple

import numpy as np
from sklearn import get_config
from sklearn.base import clone
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import get_tags

from tenfold.base.sweep import Setting
from tenfold.runtime.arrays import Floats
from tenfold.search.sharing import Offers, offers_of
from tenfold.search.shortcuts import is_configured

_INERT = (type(None), int, float, str, tuple, list, dict, np.ndarray, np.generic)


@dataclass(frozen=True, eq=False)
class Stage:
    """One step, what it gets in `fit`, and the settings that one fit of it serves.

    A transformer has the stages `following` each setting. A learner has none, and its
    `candidates` are in the order of its `settings`.
    """

    name: str
    step: Any
    offers: Offers
    fit_params: Mapping[str, Any]
    settings: list[Setting]
    candidates: list[int]
    following: list[list["Stage"]]

    @cached_property
    def suits_threads(self) -> bool:
        """Whether the learners are known to release the GIL and to be safe on threads."""
        return all(_is_ours(s.step) or s.offers.sweep is not None for s in leaves([self]))

    @cached_property
    def is_pairwise(self) -> bool:
        with suppress(AttributeError):  # A step need not have tags.
            return bool(get_tags(self.step).input_tags.pairwise)
        return False


@dataclass(frozen=True)
class SearchPlan:
    """The tree, and the names of all steps. A lone estimator is the step ""."""

    roots: list[Stage]
    step_names: list[str]

    @property
    def learners(self) -> list[Stage]:
        return list(leaves(self.roots))


class _Link(NamedTuple):
    name: str
    base: Any
    params: dict[str, Any]


_Chain = tuple[int, list[_Link]]


def make_plan(
    estimator: Any,
    candidates: Sequence[Setting],
    fit_params: Mapping[str, Any],
    *,
    weights: Floats | None = None,
    sweeping: bool = True,
) -> SearchPlan:
    """Plan the fewest fits. `weights` go to the learners that take them.

    Without `sweeping`, only pipeline prefixes are shared.
    """
    chains = _pipeline_chains(estimator, candidates, fit_params)
    if chains is None:
        chains = [(i, [_Link("", estimator, dict(params))]) for i, params in enumerate(candidates)]
        by_step = {"": dict(fit_params)}
    else:
        by_step = _by_step(fit_params, dict(estimator.steps))
    return SearchPlan(_Planner(by_step, weights, sweeping).grow(chains), list(by_step))


def configure(estimator: Any, params: Setting) -> Any:
    """Return an unfitted copy with these parameters, sharing no estimator with the grid."""
    if _is_ours(estimator) or type(estimator) is StandardScaler:
        # These never alter a parameter, and `clone` would read their signature several times.
        own = {name: getattr(estimator, name) for name in _keywords(type(estimator).__init__)}
        are_inert = all(isinstance(value, _INERT) for value in {**own, **params}.values())
        if are_inert and params.keys() <= own.keys() and not is_configured(estimator):
            return type(estimator)(**{**own, **params})
    unfitted = clone(estimator)
    return unfitted.set_params(**clone(dict(params), safe=False)) if params else unfitted


def descendants(stages: Iterable[Stage]) -> Iterator[Stage]:
    """Yield these stages and all that follow them."""
    for stage in stages:
        yield stage
        for following in stage.following:
            yield from descendants(following)


def leaves(stages: Iterable[Stage]) -> Iterator[Stage]:
    return (stage for stage in descendants(stages) if not stage.following)


def prune(stage: Stage, learners: Collection[Stage]) -> Stage | None:
    """Keep the paths to these learners. Every setting stays, so a sweep does the same sums."""
    if not stage.following:
        return stage if stage in learners else None
    following = [
        [kept for child in children if (kept := prune(child, learners))]
        for children in stage.following
    ]
    candidates = [i for children in following for child in children for i in child.candidates]
    return replace(stage, candidates=candidates, following=following) if candidates else None


def _is_skipped(step: Any) -> bool:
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
        chain = [_Link(name, params.get(name, base), own[name]) for name, base in steps.items()]
        if _is_skipped(chain[-1].base) or any(s.params for s in chain if _is_skipped(s.base)):
            return None
        chains.append((number, [step for step in chain if not _is_skipped(step.base)]))
    return chains


class _Planner(NamedTuple):
    fit_params: Mapping[str, Mapping[str, Any]]
    weights: Floats | None
    sweeping: bool

    def grow(self, chains: Sequence[_Chain]) -> list[Stage]:
        by_base: dict[Hashable, list[_Chain]] = {}
        for chain in chains:
            link = chain[1][0]
            by_base.setdefault((link.name, id(link.base)), []).append(chain)
        stages = []
        for alike in by_base.values():
            first, *rest = alike[0][1]
            stages += self.branch_out(alike, self.offers(first.base, not rest).sweepable())
        return stages

    def branch_out(self, chains: Sequence[_Chain], swept: frozenset[str]) -> list[Stage]:
        """Group chains whose first step has the same base, by the parameters that are not swept."""
        stages = []
        for members in _grouped(chains, ignoring=swept):
            (name, base, params), *rest = members[0][1]
            step = configure(base, {key: params[key] for key in params if key not in swept})
            offers = self.offers(step, not rest)
            # What a step can sweep may depend on its other parameters.
            if not swept <= offers.sweepable():
                stages += self.branch_out(members, swept & offers.sweepable())
                continue
            groups = _grouped(members) if rest else [[member] for member in members]
            settings: list[Setting] = [
                {key: value for key, value in group[0][1][0].params.items() if key in swept}
                for group in groups
            ]
            tails = ([(number, links[1:]) for number, links in group] for group in groups)
            following = [self.grow(tail) for tail in tails] if rest else []
            given = self.fit_params[name]
            if self.weights is not None and not rest and (keyword := _weights_keyword(step)):
                given = {**given, keyword: self.weights}
            candidates = [number for number, _ in members]
            stages.append(Stage(name, step, offers, given, settings, candidates, following))
        return stages

    def offers(self, step: Any, is_last: bool) -> Offers:
        return offers_of(step, is_last=is_last) if self.sweeping else Offers()


def _is_ours(step: Any) -> bool:
    return type(step).__module__.startswith(("tenfold.models.", "tenfold.features."))


def _weights_keyword(learner: Any) -> str | None:
    if isinstance(learner, Pipeline):
        name, last = learner.steps[-1]
        return (keyword := _weights_keyword(last)) and f"{name}__{keyword}"
    return "sample_weight" if "sample_weight" in _keywords(type(learner).fit) else None


@lru_cache(maxsize=1024)
def _keywords(method: Any) -> list[str]:
    return list(signature(method).parameters)[1:]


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
