"""Ridge and boosting on lags, each as one model over all series.

A row is a question: what will this series be, so many steps after this origin? Its features come
from before the origin, and are in units of the series' own changes, so that large and small series
teach each other. Both models learn a correction to the recent level plus the usual season.

References
----------
Montero-Manso and Hyndman (2021), Principles and algorithms for forecasting groups of time series.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from tenfold.columns.calendar import DAY
from tenfold.columns.moment import CALENDAR
from tenfold.models.linear import Ridge
from tenfold.models.smoothing import known_mean
from tenfold.models.trees import HistGradientBoostingRegressor
from tenfold.runtime.arrays import Floats, Ints
from tenfold.runtime.streams import stream
from tenfold.runtime.threads import row_blocks, thread_map
from tenfold.workflows.forecasting.panel import Panel, fill_gaps

# Training rows are drawn at random: one for each value, within these limits.
_TRAINING_ROWS = (4_000, 100_000)
# With fewer values than this to learn from, neither model is tried.
_FEWEST_VALUES = 60
_ROWS_AT_ONCE = 50_000
# The weight of the latest season in a quick and in a slow mean of each place in the season.
_QUICK = 0.4
_SLOW = 0.12
_PENALTY = 20.0
# A leaf stands for at least this many values.
_LEAF_VALUES = 60
# Roughness compares the changes over one step with those over this many.
_ROUGHNESS_STEPS = 4
# An error counts less once it is this many times the typical one.
_OUTLIER = 2.0
# Trees learn errors of at most this many usual changes.
_LARGEST_CORRECTION = 5.0


class Questions(NamedTuple):
    """For each row: a series, the number of steps known, and how far beyond the next to look."""

    series: Ints
    origins: Ints
    leads: Ints


class Rows(NamedTuple):
    """A forecast is `base` + `scale` times a model's answer. Only trees get the `context`."""

    features: Floats
    context: Floats
    base: Floats
    scale: Floats


def _running_sums(values: Floats) -> Floats:
    sums = np.zeros((len(values), values.shape[1] + 1))
    np.cumsum(np.nan_to_num(values), axis=1, out=sums[:, 1:])
    return sums


def _changes(values: Floats, n_steps: int) -> Floats:
    changes = np.full_like(values, np.nan)
    changes[:, n_steps:] = np.abs(values[:, n_steps:] - values[:, :-n_steps])
    return changes


def _seasonal_means(deviations: Floats, season: int, weight: float) -> Floats:
    """Give each step a running mean of the deviations at its place in the earlier seasons."""
    n_series, n_steps = deviations.shape
    means = np.zeros((n_series, n_steps + season))
    counts = np.zeros((n_series, season))
    for start in range(0, n_steps if season > 1 else 0, season):
        latest = deviations[:, start : start + season]
        width = latest.shape[1]
        counts[:, :width] += ~np.isnan(latest)
        before = means[:, start : start + width]
        shares = np.maximum(weight, 1 / (counts[:, :width] + 0.25))
        after = before + shares * np.nan_to_num(latest - before)
        means[:, start + season : start + season + width] = after
    return means


class Lags:
    """Running summaries of a panel. The entry for a step depends on no later step."""

    def __init__(self, panel: Panel) -> None:
        self.panel = panel
        season = panel.season
        self.values = fill_gaps(panel.values, season)
        self.first = np.isnan(self.values).sum(axis=1)
        self.sums = _running_sums(self.values)
        deviations = np.full_like(self.values, np.nan)
        means = (self.sums[:, season:] - self.sums[:, :-season]) / season
        # A mean over less than a whole season is no level.
        means[np.isnan(self.values[:, : means.shape[1]])] = np.nan
        deviations[:, season - 1 :] = self.values[:, season - 1 :] - means
        self.quick = _seasonal_means(deviations, season, _QUICK)
        self.slow = _seasonal_means(deviations, season, _SLOW)
        del deviations, means
        adjusted = self.values - self.slow[:, :-season]
        self.adjusted_sums = _running_sums(adjusted)
        self.near_sums = _running_sums(_changes(adjusted, 1))
        self.far_sums = _running_sums(_changes(adjusted, _ROUGHNESS_STEPS))
        changes = _changes(self.values, season)
        np.copyto(changes, _changes(self.values, 1), where=np.isnan(changes))
        self.change_sums = _running_sums(changes)

    def _mean(self, sums: Floats, series: Ints, ends: Ints, width: int) -> Floats:
        """Return the means of the steps just before `ends`, or NaN if the series had not begun."""
        ends = np.maximum(ends, 0)
        starts = np.maximum(ends - width, self.first[series])
        return (sums[series, ends] - sums[series, starts]) / np.where(
            ends > starts, ends - starts, np.nan
        )

    def rows(self, questions: Questions) -> Rows:
        series, origins, leads = questions
        season = self.panel.season
        memory = max(4 * season, 16)
        scale = self._mean(self.change_sums, series, origins, memory)
        scale += self._mean(self.change_sums, series, origins, 10 * memory) / 4
        scale[~(scale > 0)] = np.nan
        widths = np.unique(np.geomspace(1, memory, 8).round().astype(int))
        levels = [self._mean(self.adjusted_sums, series, origins, width) for width in widths]
        level = np.mean(levels[:4], axis=0) if season > 1 else levels[0]
        # The first step from the origin on that has the target's place in the season.
        place = origins + leads % season
        usual = self.slow[series, place]
        changes = [each - level for each in levels]
        if season > 1:
            latest = self._mean(self.sums, series, place - season + 1, 1)
            earlier = self._mean(self.sums, series, place - 2 * season + 1, 1)
            growth = np.clip(level / np.where(levels[-1] > 0, levels[-1], np.nan), 0, 2) - 1
            changes += [usual, usual * growth, self.quick[series, place] - usual]
            changes += [latest - level - usual, earlier - level - usual]
            changes += [self.slow[series, place - 1] - usual]
        if self.panel.has_year:
            changes += self._year_ago(questions)
        features = [change / scale for change in changes]
        # A noisy series calls for long means, and a smooth one for its last values.
        near = self._mean(self.near_sums, series, origins, 2 * memory)
        far = self._mean(self.far_sums, series, origins, 2 * memory)
        roughness = 3 * np.minimum(near / (far + 1e-300) - 0.8, 0.4)
        features += [roughness * features[k] for k in (0, 3, len(levels) - 3, len(levels) - 1)]
        features += self._known_ahead(questions)
        when = self.panel.starts[origins + leads].astype(np.int64).astype("M8[s]")
        context = [leads, level / scale, roughness, *(part(when) for part in CALENDAR.values())]
        context += [each[series, origins + leads] for each in self.panel.inputs]
        return Rows(np.nan_to_num(np.array(features).T), np.array(context).T, level + usual, scale)

    def _year_ago(self, questions: Questions) -> list[Floats]:
        """Return how the series moved from origin to target a year before, and on that date."""
        series, origins, leads = questions
        starts = self.panel.starts
        season = self.panel.season
        weeks_ago = np.searchsorted(starts, starts - 364 * DAY, "right") - 1
        date_ago = np.searchsorted(starts, starts - 365 * DAY, "right") - 1

        def mean_until(ends: Ints, width: int) -> Floats:
            means = self._mean(self.adjusted_sums, series, np.minimum(ends, origins), width)
            return np.where(ends <= origins, means, np.nan)

        then = weeks_ago[origins + leads]
        around = mean_until(then + season // 2 + 1, season)
        widely = mean_until(then + 2 * season, 4 * season)
        return [
            around - mean_until(weeks_ago[origins], season),
            widely - mean_until(weeks_ago[origins] + season, 4 * season),
            mean_until(then + 1, 1) - around,
            mean_until(date_ago[origins + leads] + 1, 1) - around,
        ]

    def _known_ahead(self, questions: Questions) -> list[Floats]:
        """Compare each input at the target with what it was in the steps of the lags."""
        series, origins, leads = questions
        season = self.panel.season
        features = []
        for inputs in self.panel.inputs:
            at_target = inputs[series, origins + leads]
            recent = [origins - back for back in range(1, 9)]
            same_place = [origins + leads % season - back * season for back in range(1, 9)]
            for steps in (recent[:1], recent[:3], recent, same_place[:1], same_place):
                before = known_mean(inputs[series, np.maximum(steps, 0)], axis=0)
                features.append(at_target - before)
        return features


@dataclass(frozen=True)
class LagModels:
    """A ridge for each range of leads, since lags fade with distance, and trees on their errors."""

    ridges: dict[int, Ridge]
    trees: HistGradientBoostingRegressor

    @classmethod
    def fit(cls, lags: Lags, origin: int) -> Self | None:
        """Learn from the steps before `origin`, if they hold enough values."""
        past = lags.panel.values[:, :origin]
        n_values = int(np.sum(~np.isnan(past)))
        if n_values < _FEWEST_VALUES:
            return None
        questions = _draw_questions(lags, origin, int(np.clip(n_values, *_TRAINING_ROWS)))
        rows = lags.rows(questions)
        answers = past[questions.series, questions.origins + questions.leads]
        answers = (answers - rows.base) / rows.scale
        is_usable = ~np.isnan(answers)
        if is_usable.sum() < _FEWEST_VALUES:
            return None
        # Rows that ask about the same value add no evidence.
        repeats = max(1, is_usable.sum() / n_values)
        ranges = _lead_ranges(questions.leads)
        ridges = {}
        errors = answers.copy()
        for each in np.unique(ranges[is_usable]).tolist():
            own = is_usable & (ranges == each)
            ridges[each] = _robust_ridge(rows.features[own], answers[own], _PENALTY * repeats)
            errors[own] -= rows.features[own] @ ridges[each].coef_
        errors = errors[is_usable]
        # A sudden rise is huge in the units of the calm before it, and would rule the trees.
        limit = min(2 * _OUTLIER * errors.std(), _LARGEST_CORRECTION)
        trees = HistGradientBoostingRegressor(
            learning_rate=0.15,
            max_features=0.5,
            random_state=0,
            max_iter=int(np.clip(len(errors) // 400, 25, 100)),
            max_leaf_nodes=16,
            min_samples_leaf=round(_LEAF_VALUES * repeats),
            max_bins=63,
            early_stopping=False,
        )
        table = np.hstack([rows.features, rows.context])[is_usable]
        return cls(ridges, trees.fit(table, np.clip(errors, -limit, limit)))

    def predict(self, lags: Lags, origins: list[int]) -> Floats:
        """Return ridge's and boosting's forecasts, as (2, n_origins, n_series, horizon)."""
        shape = (len(origins), lags.panel.n_series, lags.panel.horizon)

        def predict_block(block: slice) -> Floats:
            which, series, leads = np.unravel_index(np.arange(block.start, block.stop), shape)
            rows = lags.rows(Questions(series, np.array(origins)[which], leads))
            ranges = np.clip(_lead_ranges(leads), min(self.ridges), max(self.ridges))
            linear = np.zeros(len(leads))
            for each, ridge in self.ridges.items():
                linear[ranges == each] = rows.features[ranges == each] @ ridge.coef_
            boosted = linear + self.trees.predict(np.hstack([rows.features, rows.context]))
            return rows.base + np.nan_to_num(rows.scale) * np.array([linear, boosted])

        blocks = thread_map(predict_block, row_blocks(int(np.prod(shape)), _ROWS_AT_ONCE))
        return np.hstack(blocks).reshape(2, *shape)


def _lead_ranges(leads: Ints) -> Ints:
    """Number the ranges of 1, 2, 3 to 4, 5 to 8 steps ahead, and so on."""
    return np.ceil(np.log2(leads + 1)).astype(int)


def _draw_questions(lags: Lags, origin: int, n_rows: int) -> Questions:
    """Draw questions that were answered before `origin`, favouring late steps and short leads."""
    random = stream("lag rows", 0)
    # A series' first steps have nothing before them to learn from.
    first = lags.first + min(lags.panel.season, origin // 3) + 1
    lengths = np.maximum(origin - first, 0)
    series = random.choice(len(first), n_rows, p=(lengths + 1e-9) / np.sum(lengths + 1e-9))
    targets = origin - 1 - (lengths[series] * random.random(n_rows) ** 1.5).astype(int)
    leads = (lags.panel.horizon * random.random(n_rows) ** 1.5).astype(int)
    is_possible = targets - leads >= first[series]
    return Questions(series[is_possible], (targets - leads)[is_possible], leads[is_possible])


def _robust_ridge(features: Floats, answers: Floats, penalty: float) -> Ridge:
    """Give less weight to rows with wild lags, and then to those that a first fit misses by far."""
    weights = 1 / np.maximum(1, np.mean(features**2, axis=1))
    ridge = Ridge(penalty, fit_intercept=False).fit(features, answers, weights)
    errors = np.abs(answers - features @ ridge.coef_)
    limit = _OUTLIER * np.average(errors, weights=weights) + 1e-12
    return Ridge(penalty, fit_intercept=False).fit(
        features, answers, weights * limit / np.maximum(errors, limit)
    )
