"""Every option that is given takes effect, or is refused by a message that names what is wrong."""

import functools
import re
import warnings

import numpy as np
import polars as pl
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

import tenfold

SIZES = ["small", "medium", "large"]
COST = {"miss": 5, "false_alarm": 1}
TARGETS = ["amount", "flag", "grade"]
COLUMNS = ["x", "code", "size", "site", "room", "day", "weight", "twin", "ref", "y"]


def table(target, n_rows=72, seed=0):
    """`room` lies within `site`, `twin` restates the target, and `ref` is an identifier."""
    rng = np.random.default_rng(seed)
    x, sites = rng.normal(size=n_rows), np.arange(n_rows) % 18
    signal = x + rng.normal(size=n_rows)
    rank = signal.argsort().argsort()
    y = {
        "amount": signal,
        "flag": np.array(["no", "yes"])[2 * rank // n_rows],
        "grade": np.array(["a", "b", "c"])[3 * rank // n_rows],
    }[target]
    return pl.DataFrame(
        {
            "x": x,
            "code": rng.integers(1, 5, n_rows),
            "size": rng.choice(SIZES, n_rows),
            "site": [f"site {site + 18 * seed}" for site in sites],
            "room": [f"room {site + 18 * seed}" for site in sites],
            "day": rng.integers(0, 12, n_rows),
            "weight": rng.uniform(1, 2, n_rows),
            "twin": y,
            "ref": [f"R-{row:04}" for row in range(n_rows)],
            "y": y,
        }
    )


def some_of(choices, most=4):
    """Draw a few options, each with one of its values."""
    pairs = [(name, value) for name, values in choices.items() for value in values]
    return st.lists(st.sampled_from(pairs), min_size=1, max_size=most).map(dict)


def check(run, options, effects):
    """`effects` says for each option whether an outcome shows the value that was given."""
    try:
        with warnings.catch_warnings(action="ignore"):
            outcome = run(**options)
    except tenfold.InputError as error:
        clues = [*(f"{name}=" for name in options), *re.findall("'.*?'", str([*options.values()]))]
        assert any(clue in str(error) for clue in clues), error
        return
    ignored = [name for name, value in options.items() if not effects[name](outcome, value)]
    assert not ignored


def use_of(outcome, name):
    return next((use for use in outcome.summary()["columns"] if use["name"] == name), {})


def inputs(outcome):
    return {column.name: column for column in outcome.model.columns}


def names_its_levels(outcome, name):
    return set(outcome.summary()["by"][name]) != {"(rare values)"}


READING = {"kind": [{"code": "category"}, {"nothing": "number"}], "order": [{"size": SIZES}]}
CHOOSING = {"drop": COLUMNS, "include": COLUMNS, "only": [["x", name] for name in COLUMNS]}
CHOSEN = {
    "drop": lambda outcome, name: name not in [*inputs(outcome), outcome.summary().get("target")],
    "include": lambda outcome, name: name in inputs(outcome),
    # The target may be listed with the inputs.
    "only": lambda outcome, names: set(names) - {"y"} <= set(inputs(outcome)),
    "kind": lambda outcome, _: getattr(inputs(outcome).get("code"), "kind", "") != "number",
    "order": lambda outcome, _: (
        list(getattr(inputs(outcome).get("size"), "levels", SIZES)) == SIZES
    ),
}
SCORING = {
    "cost": [COST],
    "copy": ["ref", "room", ["x", "X"]],
    "by": ["size", "site", "room", "x", "ref"],
    "group": ["site", ["site", "size"], "y"],
    "weights": ["weight", "size"],
}
SCORED = {
    "cost": lambda outcome, cost: outcome.summary()["cost"]["miss"] == cost["miss"],
    "copy": lambda outcome, names: np.ravel(names)[0] in outcome.predictions.columns,
    "by": names_its_levels,
    "weights": lambda outcome, _: np.ptp(outcome.result.assessment.row_weights) > 0,
}


@settings(max_examples=40)
@given(
    st.sampled_from(TARGETS),
    st.sampled_from([54, 90]),
    some_of(
        READING
        | CHOOSING
        | SCORING
        | {
            "task": ["classification", "regression"],
            "metric": ["mae", "f1", "log_loss"],
            "positive": ["no", "a"],
            "time_column": ["day", "size"],
            "test": ["other rows"],
            "test_size": [0.4],
            "folds": [2, 4, 15, 100],
        }
    ),
)
@example("amount", 54, {"test": "other rows", "test_size": 0.4})
@example("amount", 54, {"folds": 15, "time_column": "day"})
@example("flag", 54, {"folds": 100})
@example("flag", 54, {"only": ["x", "twin"]})
@example("flag", 54, {"only": ["x", "site"], "group": "site", "copy": ["x", "X"]})
@example("flag", 54, {"by": "room", "group": "site"})
@example("flag", 54, {"by": "room", "group": "site", "copy": "room"})
def test_fit(target, n_rows, options):
    def tested_share(study):
        return study.result.rows.test / (study.result.rows.test + study.result.rows.train)

    effects = {
        "task": lambda study, task: study.summary()["task"] == task,
        "metric": lambda study, metric: study.summary()["metric"] == metric,
        "positive": lambda study, label: study.summary()["positive"] == label,
        "group": lambda study, names: study.model.supervised.groups == tuple(np.ravel(names)),
        "time_column": lambda study, _: "earlier rows" in study.result.rows.method,
        "test": lambda study, rows: study.result.rows.test == rows.height,
        "test_size": lambda study, share: abs(tested_share(study) - share) < 0.15,
        "folds": lambda study, count: study.result.rows.folds == count,
    }
    if "test" in options:
        options = {**options, "test": table(target, 30, seed=1)}
    quick = {"models": "tree", "effort": "quick"}
    run = functools.partial(tenfold.fit, table(target, n_rows), "y", **quick)
    check(run, options, CHOSEN | SCORED | effects)


@functools.cache
def model_of(target):
    only = ["x", "code", "size"]
    return tenfold.fit(table(target), "y", only=only, models="linear", effort="quick").model


APPLYING = {
    "drop": ["x", "ref"],
    "include": ["x", "ref"],
    "kind": [{"code": "category"}, {"code": "number"}],
    "order": [{"size": SIZES}],
    "separator": [";"],
    "sheet": ["first"],
}
APPLIED = {
    "kind": lambda _, kinds: kinds["code"] == "number",
    **dict.fromkeys(["order", "separator", "sheet"], lambda *_: False),
    "drop": lambda _, name: name == "ref",
    "include": lambda _, name: name == "x",
}


@settings(max_examples=25)
@given(st.sampled_from(TARGETS), some_of(SCORING | APPLYING))
@example("flag", {"copy": ["x", "X"]})
@example("flag", {"group": "y"})
def test_evaluate(target, options):
    run = functools.partial(tenfold.evaluate, model_of(target), table(target, seed=1))

    def widens(outcome, name):
        others = {key: options[key] for key in options.keys() & {"weights", "cost"}}
        return name != "y" and outcome.test != run(**others).test

    check(run, options, SCORED | APPLIED | {"group": widens})


@settings(max_examples=40)
@given(
    st.sampled_from(TARGETS),
    some_of(
        APPLYING
        | {
            "copy": ["ref", "nothing"],
            "threshold": [0.0],
            "reasons": [2],
            "sort": [True],
            "top": [1, 3],
            "unsure_below": [1.0],
            "level": [0.8],
        }
    ),
)
def test_predict(target, options):
    effects = {
        "copy": lambda rows, name: name in rows.columns,
        "threshold": lambda rows, _: "no" not in rows["prediction"].to_list(),
        "reasons": lambda rows, count: f"reason_{count}" in rows.columns,
        "sort": lambda rows, _: not rows["row"].is_sorted(),
        "top": lambda rows, count: sum("label_" in name for name in rows.columns) == count,
        "unsure_below": lambda rows, _: rows["prediction"].has_nulls(),
        "level": lambda rows, _: "low_80" in rows.columns,
    }
    run = functools.partial(model_of(target).predict_frame, table(target, 20, seed=1))
    check(run, options, APPLIED | effects)


@settings(max_examples=8)
@given(st.sampled_from(TARGETS), some_of(APPLYING))
def test_drift(target, options):
    run = functools.partial(tenfold.drift, model_of(target), table(target, seed=1))
    check(run, options, APPLIED)


@settings(max_examples=25)
@given(
    st.sampled_from(TARGETS),
    some_of(CHOOSING | {"target": ["y", "ref"], "copy": ["ref"], "quantiles": [[0.3], [2]]}),
)
@example("flag", {"target": "y", "drop": "y"})
def test_explore(target, options):
    effects = {
        "drop": lambda found, name: name not in found.summaries,
        "include": lambda found, name: use_of(found, name)["used"],
        "only": lambda found, names: set(names) <= set(found.summaries),
        "target": lambda found, _: found.target is not None,
        "copy": lambda found, name: name in found.first_rows,
        "quantiles": lambda found, shares: all(
            list(getattr(summary, "quantiles", shares)) == shares
            for summary in found.summaries.values()
        ),
    }
    check(functools.partial(tenfold.explore, table(target)), options, effects)


SCALING = {"scale": ["minmax", "none"], "copy": ["ref", "x"]}


@settings(max_examples=12)
@given(some_of(READING | CHOOSING | SCALING | {"k": [3, 400], "by": ["x", "site", "ref"]}))
@example({"by": "x", "include": "x"})
@example({"by": "site", "only": ["x", "site"]})
def test_cluster(options):
    effects = {
        "k": lambda found, k: len(set(found.labels)) == k,
        "by": lambda found, name: found.by[0].column == name and name not in inputs(found),
        "scale": lambda found, _: "deviation" not in found.method,
        "copy": lambda found, name: name in str(found.summary()["clusters"]),
    }
    check(functools.partial(tenfold.cluster, table("amount", 24)), options, CHOSEN | effects)


@settings(max_examples=25)
@given(
    some_of(
        READING
        | CHOOSING
        | SCALING
        | {"components": [2, 200], "method": ["ica"], "target": ["y", "ref"]}
    )
)
@example({"target": "y", "include": "y"})
def test_reduce(options):
    effects = {
        "components": lambda found, count: len(found.loadings) == count,
        "method": lambda found, _: "independent" in repr(found),
        "target": lambda found, name: found.target == name and name not in inputs(found),
        "scale": lambda found, _: "deviation" not in found.preparation,
        "copy": lambda found, name: name in found.frame.columns,
    }
    check(functools.partial(tenfold.reduce, table("amount")), options, CHOSEN | effects)


@pytest.mark.parametrize("command", [tenfold.explore, tenfold.cluster, tenfold.reduce])
def test_a_negative_seed_is_refused(command):
    with pytest.raises(tenfold.InputError, match="seed="):
        command(table("amount"), seed=-1)


@pytest.mark.parametrize("option", [{"separator": ";"}, {"encoding": "cp1252"}, {"header_row": 2}])
def test_options_for_text_are_refused_for_parquet(option, tmp_path):
    table("amount").write_parquet(tmp_path / "rows.parquet")
    with pytest.raises(tenfold.InputError, match=f"Omit {next(iter(option))}="):
        tenfold.explore(tmp_path / "rows.parquet", **option)
