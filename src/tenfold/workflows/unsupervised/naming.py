"""A short name for each cluster, which no other cluster has."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from tenfold.results.clustering import Trait

# A difference of fewer standard deviations than this is too slight to name a cluster by.
_NOTABLE = 0.3
_MOST_PHRASES = 3


def cluster_names(
    traits: Sequence[Sequence[Trait]], words: Sequence[Sequence[str]], weights: Mapping[str, float]
) -> list[str]:
    """Each cluster has its `traits` and its `words`, the strongest first.

    `weights` says how much each input counted, so that chance in a faint one names no cluster.
    """
    traits = [
        [replace(t, effect=t.effect * weights.get(t.column, 1.0)) for t in own if t.used]
        for own in traits
    ]
    phrases = list(map(_phrases, traits, words))
    namesakes = defaultdict(list)
    for cluster, own in enumerate(phrases):
        namesakes[frozenset(own)].append(cluster)
    for clusters in namesakes.values():
        if len(clusters) > 1:
            telling = _telling_traits([traits[cluster] for cluster in clusters])
            for cluster, trait in zip(clusters, telling, strict=True):
                phrases[cluster] += [_with_value(trait)] if trait else []

    counts = Counter(map(frozenset, phrases))
    names = [", ".join(own) for own in phrases]
    for cluster, own in enumerate(phrases):
        if counts[frozenset(own)] > 1:
            names[cluster] += f" (cluster {cluster + 1})"
    return names


def _phrases(traits: Sequence[Trait], words: Sequence[str]) -> list[str]:
    phrases = [trait.phrase for trait in traits if abs(trait.effect) >= _NOTABLE][:_MOST_PHRASES]
    n_words = _MOST_PHRASES if phrases else 2 * _MOST_PHRASES
    return [*phrases, *words[:n_words]] or ["close to average"]


def _telling_traits(traits: Sequence[Sequence[Trait]]) -> list[Trait | None]:
    """Return each cluster's trait in the column where the two nearest of them differ most."""
    keyed = [{(trait.column, trait.level): trait for trait in own} for own in traits]

    def narrowest_gap(key: tuple[str, str | None]) -> float:
        effects = [own[key].effect if key in own else 0.0 for own in keyed]
        return float(np.diff(np.sort(effects)).min())

    best = max((key for own in keyed for key in own), key=narrowest_gap, default=("", None))
    return [own.get(best) for own in keyed]


def _with_value(trait: Trait) -> str:
    if trait.level is not None:
        return f"{trait.phrase} in {trait.here:.0%}"
    value = trait.here if isinstance(trait.here, str) else f"{float(f'{trait.here:.4g}'):,.15g}"
    return f"{trait.column} near {value}"
