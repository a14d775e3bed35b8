"""Learns how much the training texts are like each other, by leaving each one out in turn."""

from dataclasses import replace

import numpy as np
import polars as pl

from tenfold.features.text.selection import choose_terms
from tenfold.inference import familiarity
from tenfold.inference.encoder.embeddings import Embeddings
from tenfold.inference.encoder.rows import TableRows
from tenfold.inference.familiarity import Familiarity, Meaning, Ramp, Spelling
from tenfold.inference.model import Model
from tenfold.inference.people import FEWEST_PEOPLE
from tenfold.models.svm.centres import ROWS_PER_CENTRE
from tenfold.runtime.arrays import Floats, Ints
from tenfold.runtime.streams import stream
from tenfold.workflows.data.dataset import Dataset, renumber, sums_by

# Trust starts to fall at a likeness that only this share of the training texts are under.
_RARE_SHARE = 0.02
# It is gone this far below, as a share of the distance up to the median likeness.
_RAMP_WIDTH = 0.25
# A text that is half known is not strange, however closely the training texts follow one pattern.
_ENOUGH_LIKENESS = 0.5
# The texts that are read hold at most this many characters, which bounds the time and the file.
_MOST_CHARACTERS = 3_000_000
_ROWS_SHUFFLED = 300
# Text that does less of the work than this cannot make a confident answer, so it is not watched.
_LEAST_RELIANCE = 0.2


def with_familiarity(model: Model, dataset: Dataset) -> Model:
    """Return a classifier of texts that is unsure of those unlike the `dataset`'s."""
    if not (dataset.n_classes and model.layout.texts):
        return model
    reliance = _reliance_on_text(model, dataset)
    if reliance < _LEAST_RELIANCE:
        return model
    frame = dataset.table.frame
    n_characters = sum(int(frame[name].str.len_chars().sum()) for name in model.layout.texts)
    if n_characters > _MOST_CHARACTERS:
        sample = dataset.take(dataset.sample(len(dataset) * _MOST_CHARACTERS // n_characters))
    else:
        sample = dataset
    rows = sample.features[familiarity.has_text(sample.features)]
    parts = [
        part
        for member in model.supervised.ensemble.members
        for part in getattr(member.steps[0], "words", ())
    ]
    is_embedded = any(isinstance(part, Embeddings) for part in parts)
    counts = np.bincount(dataset.y, dataset.weights, dataset.n_classes)
    caution = Familiarity(
        counts / counts.sum(),
        reliance,
        _spelling(rows),
        _meaning(rows, sample.y[rows.rows], sample.people(None)[rows.rows])
        if is_embedded
        else None,
    )
    return replace(model, predictor=replace(model.supervised, caution=caution))


def _reliance_on_text(model: Model, dataset: Dataset) -> float:
    """Compare how far answers move with another row's texts, and with all of its cells."""
    chosen = stream("reliance", dataset.seed).permutation(len(dataset))[:_ROWS_SHUFFLED]
    frame = dataset.table.frame[chosen]
    donors = np.roll(np.arange(len(chosen)), 1)
    swapped = frame.with_columns(pl.col(name).gather(donors) for name in model.layout.texts)
    answers = model.answers(frame)
    by_text = np.square(model.answers(swapped) - answers).sum()
    by_all = np.square(answers[donors] - answers).sum()
    return float(min(by_text / by_all, 1)) if by_all else 0.0


def _spelling(rows: TableRows) -> Spelling | None:
    """Take the longest runs that nearly every text shares with others.

    Few rows, or a script with thousands of letters, share only short ones.
    """
    for length in range(familiarity.LONGEST_RUN, 0, -1):
        bags = familiarity.runs_of(rows, length)
        # With a text's own person left out, a run takes one more to count as known.
        to_others = choose_terms(bags, min_df=FEWEST_PEOPLE + 1, people=rows.people)
        if len(to_others) and (ramp := _ramp(familiarity.known_share(bags, to_others))):
            known = choose_terms(bags, min_df=FEWEST_PEOPLE, people=rows.people)
            return Spelling(length, known, ramp)
    return None


def _meaning(rows: TableRows, y: Ints, people: Ints) -> Meaning | None:
    """A person counts once in a class, and classes of too few people share one mean."""
    _, firsts = np.unique(np.c_[y, people], axis=0, return_index=True)
    vectors = familiarity.directions_of(rows[firsts])
    y = y[firsts]
    is_small = np.bincount(y)[y] < ROWS_PER_CENTRE
    groups = np.where(is_small, -1, y)
    if len(np.unique(people[firsts][is_small])) < ROWS_PER_CENTRE:
        vectors = vectors[~is_small]
        groups = groups[~is_small]
    if not len(groups):
        return None
    groups = renumber(groups)
    sums = sums_by(groups, vectors)
    centres = familiarity.unit_rows(sums)
    cosines = vectors @ centres.T
    without_own = familiarity.unit_rows(sums[groups] - vectors)
    cosines[np.arange(len(groups)), groups] = (vectors * without_own).sum(axis=1)
    ramp = _ramp(cosines.max(axis=1))
    return Meaning(centres, ramp) if ramp else None


def _ramp(likenesses: Floats) -> Ramp | None:
    """Return None if training texts are themselves too often unlike all the others."""
    rare, median = np.quantile(likenesses, [_RARE_SHARE, 0.5]).tolist()
    familiar = min(rare, _ENOUGH_LIKENESS)
    if familiar <= 0:
        return None
    return Ramp(max(familiar - _RAMP_WIDTH * (median - familiar), 0.0), familiar)
