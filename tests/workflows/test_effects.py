"""Each option of `effects` takes effect or is refused."""

import json
from unittest.mock import patch

import numpy as np
import pandas as pd
import polars as pl
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from typer.testing import CliRunner

import tenfold
from tenfold.cli.main import app

pytestmark = [
    pytest.mark.filterwarnings("error::RuntimeWarning"),
    pytest.mark.filterwarnings("ignore:cov_type not fully supported"),
]


def numbers(found):
    return np.array([(term.estimate, term.std_error) for term in found.terms])


def assert_is_clustered_by_state(term, frame, formula):
    groups = {"groups": frame["state"].rank("dense").to_numpy()}
    columns = pd.DataFrame(frame.to_dict(as_series=False))
    theirs = smf.ols(formula, columns).fit(cov_type="cluster", cov_kwds=groups)
    assert_allclose(term.estimate, theirs.params[term.column])
    assert_allclose(term.std_error, theirs.bse[term.column])


@pytest.mark.parametrize("label", [lambda n: f"S{n}", int], ids=["names", "numbers"])
@pytest.mark.parametrize("naming", [{"include": ["State"]}, {"only": "x,state"}], ids=str)
def test_a_group_that_is_named_as_an_input_gets_a_term_for_each_value(label, naming):
    rng = np.random.default_rng(0)
    state = np.arange(300) // 10
    level = rng.normal(size=30)[state]
    x = level + rng.normal(size=300)
    y = 4 * level - x + rng.normal(size=300)
    frame = pl.DataFrame({"state": [label(n) for n in state], "x": x, "y": y})

    found = tenfold.effects(frame, "y", group="state", **naming)

    assert_is_clustered_by_state(found.term("x"), frame, "y ~ x + C(state)")
    states = [term for term in found.terms if term.column == "state" and not term.note]
    assert len(states) == 29
    assert all(term.estimate is not None and term.p_value is None for term in states)
    assert found.verdict[0].startswith("Each 1 more in x")
    assert "rests on one group alone" in found.report()


def test_a_beer_tax_goes_with_fewer_deaths_within_states(data_dir):
    frame = pl.read_csv(data_dir / "panels" / "fatalities.csv.gz")
    frame = frame.select("state", "beertax", rate=pl.col("fatal") / pl.col("pop") * 10_000)

    term = tenfold.effects(frame, "rate", group="state", include=["state"]).term("beertax")

    assert round(term.estimate, 2) == -0.66
    assert_is_clustered_by_state(term, frame, "rate ~ beertax + C(state)")


def test_two_group_columns_make_one_group_of_each_pair(tmp_path):
    rng = np.random.default_rng(0)
    patient = np.arange(240) // 4
    x, y = rng.normal(size=(2, 60))[:, patient] + rng.normal(size=(2, 240))
    columns = {"center": patient // 30, "id": patient % 30, "x": x, "y": y}
    pl.DataFrame(columns).write_csv(tmp_path / "visits.csv")
    options = ["--target", "y", "--group", "center", "--group", "id", "--out", str(tmp_path / "o")]

    CliRunner().invoke(app, ["effects", str(tmp_path / "visits.csv"), *options])

    summary = json.loads((tmp_path / "o" / "summary.json").read_text("utf-8"))
    theirs = sm.OLS(y, sm.add_constant(x)).fit(cov_type="cluster", cov_kwds={"groups": patient})
    assert (summary["group"], summary["n_groups"]) == (["center", "id"], 60)
    assert_allclose([term["std_error"] for term in summary["terms"]], theirs.bse)


def weighted_table(family, n_rows):
    rng = np.random.default_rng(0)
    x = rng.normal(size=n_rows)
    y = {"gaussian": x + rng.normal(size=n_rows), "binomial": x > 2 * rng.normal(size=n_rows)}
    y["poisson"] = rng.poisson(np.exp(x / 2))
    return pl.DataFrame({"x": x, "y": 1.0 * y[family], "w": rng.integers(6, 40, n_rows)})


@pytest.mark.parametrize("n_rows", [200, 204])
@pytest.mark.parametrize("family", ["gaussian", "binomial", "poisson"])
def test_weights_mean_what_the_user_says_at_any_number_of_rows(family, n_rows):
    frame = weighted_table(family, n_rows)
    x, y, w = frame.to_numpy().T
    X, distribution = sm.add_constant(x), getattr(sm.families, family.capitalize())()

    def ours(**options):
        return numbers(tenfold.effects(frame, "y", family=family, weights="w", **options))

    for meaning, keyword in (("counts", "freq_weights"), ("precision", "var_weights")):
        theirs = sm.GLM(y, X, distribution, **{keyword: w}).fit(tol=1e-13)
        found = ours(weights_are=meaning, errors="classical")
        assert_allclose(found, np.c_[theirs.params, theirs.bse], rtol=1e-6)
    # statsmodels has HC3 only for least squares, so it gets the last step of the GLM's fit.
    variance = distribution.variance(theirs.mu)
    last_step = sm.WLS(X @ theirs.params + (y - theirs.mu) / variance, X, w * variance)
    robust = last_step.fit(cov_type="HC3")
    assert_allclose(ours(weights_are="survey"), np.c_[robust.params, robust.bse], rtol=1e-6)
    with pytest.raises(tenfold.InputError, match="weights_are='counts' if"):
        ours()


@pytest.mark.parametrize("family", ["gaussian", "binomial", "poisson"])
@pytest.mark.parametrize("options", [{}, {"errors": "robust"}, {"group": "site"}], ids=str)
def test_counts_give_what_the_repeated_rows_give(family, options):
    frame = weighted_table(family, 200).with_columns(w=pl.col("w") // 15, site=np.arange(200) % 25)
    repeated = frame[np.random.default_rng(0).permutation(np.repeat(np.arange(200), frame["w"]))]
    options = {"family": family, "only": ["x"], **options}
    if "group" not in options:
        frame, repeated = frame.drop("site"), repeated.drop("site")

    found = tenfold.effects(frame, "y", weights="w", weights_are="counts", **options)

    assert_allclose(numbers(found), numbers(tenfold.effects(repeated, "y", **options)), rtol=1e-6)


def test_the_scale_of_survey_weights_does_not_matter_even_under_separation():
    frame = weighted_table("binomial", 30).with_columns(y=pl.col("x") > 0)

    small, large = (
        tenfold.effects(frame.with_columns(pl.col("w") * scale), "y", weights="w").term("x")
        for scale in (0.013, 13.13)
    )

    assert (small.estimate, small.low) == pytest.approx((large.estimate, large.low), rel=1e-4)


def awkward_table(seed, n_rows, is_binary):
    """Most of these columns are ones that some rule would leave out, or take for the group."""
    rng = np.random.default_rng(seed)
    shop = rng.permutation(n_rows) % 14
    y = rng.poisson(np.exp(1 + rng.normal(size=14)[shop] / 2))
    columns = {
        "x": rng.normal(size=n_rows),
        "arm": rng.choice(["a", "b"], n_rows),
        "shop_id": shop,
        "town": [f"T{n}" for n in rng.permutation(n_rows) % 25],
        "sparse": pl.Series(rng.normal(size=n_rows)).scatter(range(0, n_rows, 2), None),
        "same": ["k"] * n_rows,
        "n": rng.integers(1, 5, n_rows),
        "share": rng.uniform(0.5, 2, n_rows),
        "y": 1 * (y > np.median(y)) if is_binary else y,
    }
    return pl.DataFrame(columns)


COLUMNS = st.sampled_from(["x", "arm", "shop_id", "town", "sparse", "same", "n", "share"])
SOME_COLUMNS = st.lists(COLUMNS, min_size=1, max_size=2, unique=True)
OPTIONS = {
    "include": SOME_COLUMNS,
    "only": SOME_COLUMNS,
    "drop": SOME_COLUMNS,
    "group": SOME_COLUMNS,
    "copy": st.sampled_from([["town"], ["arm"]]),
    "kind": st.sampled_from([{name: "category"} for name in ("shop_id", "town", "n")]),
    "order": st.just({"arm": ["b", "a"]}),
    "reference": st.sampled_from([{"arm": "b"}, {"town": "T3"}, {"x": 1}]),
    "interaction": st.lists(st.tuples(st.just("x"), COLUMNS), min_size=1, max_size=1),
    "weights": st.sampled_from(["n", "share"]),
    "weights_are": st.sampled_from(["counts", "survey", "precision"]),
    "exposure": st.sampled_from(["n", "share"]),
    "family": st.sampled_from(["gaussian", "binomial", "poisson"]),
    "positive": st.sampled_from(["0", "1"]),
    "level": st.just(0.8),
    "errors": st.sampled_from(["classical", "robust"]),
}
SOME_OPTIONS = st.lists(
    st.sampled_from(list(OPTIONS)), min_size=1, max_size=4, unique=True
).flatmap(lambda names: st.fixed_dictionaries({name: OPTIONS[name] for name in names}))


def took_effect(keyword, value, found, frame, options):
    inputs = {term.column for term in found.terms if term.note != "reference"}
    references = {term.column: term.level for term in found.terms if term.note == "reference"}
    match keyword:
        case "include":
            return inputs >= set(value)
        case "only":
            return inputs & set(frame.columns) == {*value, *options.get("include", ())}
        case "drop":
            return inputs.isdisjoint(value)
        case "group":
            used = frame.drop_nulls("sparse") if "sparse" in inputs else frame
            blanks = used["sparse"].null_count() if value == ["sparse"] else 0
            pairs = used.select(value).n_unique() + max(blanks - 1, 0)
            return (found.errors, found.n_groups) == ("clustered", pairs)
        case "copy":
            return all("(" in name for name in found.diagnostics.names)
        case "kind" | "order":
            (name,) = value
            elsewhere = ("drop", "copy", "group", "weights", "exposure")
            is_placed = any(name in np.ravel(options.get(other, ())) for other in elsewhere)
            return name in references or is_placed or name not in options.get("only", [name])
        case "reference":
            return value.items() <= references.items()
        case "interaction":
            return ":".join(value[0]) in inputs
        case "weights" | "exposure":
            changed = frame.with_columns(unit=1.0)
            drop = [*options.get("drop", ()), *(() if value in inputs else [value])]
            plain = tenfold.effects(changed, "y", **{**options, keyword: "unit", "drop": drop})
            return plain.explained != found.explained
        case "errors":
            return found.errors == value or (value, found.errors) == ("robust", "clustered")
        case "level":
            usual = tenfold.effects(frame, "y", **{**options, "level": 0.95})
            pairs = zip(found.terms, usual.terms, strict=True)
            return all(narrow.low > wide.low for narrow, wide in pairs if wide.low is not None)
    return getattr(found, keyword) == value


# Small towns often separate the classes, and profiling all their terms would take seconds.
@patch("tenfold.models.glm.profile._MOST_WORK", 0)
@settings(max_examples=150)
@given(st.integers(0, 99), st.sampled_from([100, 240]), st.booleans(), SOME_OPTIONS)
def test_every_option_takes_effect_or_is_refused(seed, n_rows, is_binary, options):
    frame = awkward_table(seed, n_rows, is_binary)

    try:
        found = tenfold.effects(frame, "y", jobs=1, **options)
    except tenfold.InputError:
        return

    for keyword, value in options.items():
        assert took_effect(keyword, value, found, frame, options), keyword


@pytest.mark.parametrize(
    ("options", "remedy"),
    [
        ({"include": "y"}, "cannot be the target"),
        ({"include": "same"}, "'same' is the same in every row"),
        ({"weights_are": "counts"}, "needs a column of weights="),
        ({"weights": "share", "weights_are": "counts"}, "has fractions"),
        ({"weights": "n", "weights_are": "rows"}, "counts, survey, precision"),
        ({"weights": "n", "weights_are": "survey", "errors": "classical"}, "Leave out errors="),
    ],
)
def test_options_that_cannot_take_effect_are_refused(options, remedy):
    with pytest.raises(tenfold.InputError, match=remedy):
        tenfold.effects(awkward_table(0, 100, is_binary=False), "y", **options)
