"""Series get errors that allow for serial correlation, and sorted files do not."""

import numpy as np
import polars as pl
import pytest
from scipy import linalg, signal

import tenfold

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def wander(rng, n_rows, correlation=0.9):
    return signal.lfilter([1], [1, -correlation], rng.normal(size=n_rows + 100))[100:]


def unrelated(seed, n_rows=365, correlation=0.9):
    rng = np.random.default_rng(seed)
    days = np.datetime64("2021-01-01") + np.arange(n_rows)
    columns = {name: wander(rng, n_rows, correlation) for name in "xy"}
    return pl.DataFrame({"day": days, **columns})


def shuffled(frame):
    return frame.sample(fraction=1, shuffle=True, seed=0)


@pytest.mark.parametrize(
    "arrange", [shuffled, lambda frame: frame.drop("day")], ids=["dates", "row order"]
)
def test_unrelated_series_are_seldom_called_related(arrange):
    runs = [tenfold.effects(arrange(unrelated(seed)), "y", jobs=1) for seed in range(100)]

    assert 0 < sum(found.term("x").p_value < 0.05 for found in runs) < 10
    assert sum(bool(found.curves) for found in runs) < 5


def test_a_long_series_gets_the_errors_of_its_true_covariance():
    frame = unrelated(0, n_rows=3000, correlation=0.6).drop("day")
    pulls = np.linalg.pinv(np.c_[np.ones(3000), frame["x"]])[1]
    noise = linalg.toeplitz(0.6 ** np.arange(3000)) / (1 - 0.6**2)

    term = tenfold.effects(frame, "y").term("x")

    assert term.estimate == pytest.approx(pulls @ frame["y"].to_numpy())
    assert term.std_error == pytest.approx(np.sqrt(pulls @ noise @ pulls), rel=0.06)


@pytest.mark.parametrize("clock", ["day", "year"])
def test_the_order_of_the_rows_does_not_matter_where_a_column_tells_the_time(clock):
    frame = unrelated(0).with_columns(year=1600 + np.arange(365)).select(clock, "x", "y")

    runs = [tenfold.effects(rows, "y") for rows in (frame, shuffled(frame), frame.sort("y"))]

    errors = [found.term("x").std_error for found in runs]
    assert errors == pytest.approx([errors[0]] * 3)
    assert all(
        f"serial correlation, since in the order of '{clock}'" in repr(r.method) for r in runs
    )


def test_rows_that_share_a_date_add_little_to_what_one_of_them_says():
    frame = unrelated(0)
    jitter = np.random.default_rng(0).normal(size=3 * 365) / 100
    tripled = shuffled(pl.concat([frame] * 3).with_columns(pl.col("y") + jitter))

    once, thrice = (tenfold.effects(rows, "y").term("x").std_error for rows in (frame, tripled))

    assert thrice == pytest.approx(once, rel=0.05)


def test_a_series_with_a_before_and_an_after_is_still_a_series():
    frame = unrelated(0).drop("day").with_columns(after=np.arange(365) > 200)

    assert tenfold.effects(frame, "y").errors == "serial"


@pytest.mark.parametrize("keys", [["y"], ["x"], ["bent"], ["shop"], ["shop", "y"]], ids=" ".join)
@pytest.mark.parametrize("descending", [False, True])
def test_sorting_a_file_changes_nothing(keys, descending):
    rng = np.random.default_rng(0)
    x, bent, noise = rng.normal(size=(3, 300))
    shop = rng.choice(["north", "east", "south"], 300)
    y = x + bent**2 + 3 * (shop == "east") + noise
    frame = pl.DataFrame({"x": x, "bent": bent, "shop": shop, "y": y})

    found = tenfold.effects(frame.sort(keys, descending=descending), "y", drop="shop")

    plain = tenfold.effects(frame, "y", drop="shop")
    assert found.term("x").std_error == pytest.approx(plain.term("x").std_error)
    assert found.errors != "serial"


@pytest.mark.parametrize(
    ("n_rows", "correlation", "errors"),
    [(20_000, 0.05, "classical"), (20_000, 0.15, "serial"), (60, 0.15, "classical")],
)
def test_a_correlation_must_be_both_clear_and_large_enough(n_rows, correlation, errors):
    assert tenfold.effects(unrelated(1, n_rows, correlation), "y").errors == errors


@pytest.mark.parametrize(("n_days", "errors"), [(11, "classical"), (30, "serial")])
def test_a_few_dates_make_no_series(n_days, errors):
    rng = np.random.default_rng(0)
    day = rng.permutation(300) % n_days
    y = np.sin(4 * day / n_days) / 2 + rng.normal(size=300) / 10
    frame = pl.DataFrame({"day": np.datetime64("2021-01-01") + day, "x": rng.random(300), "y": y})

    assert tenfold.effects(frame, "y", drop="day").errors == errors
