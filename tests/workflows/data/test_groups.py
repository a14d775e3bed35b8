"""A group that two columns name together."""

import numpy as np
import polars as pl
import pytest

import tenfold
from tenfold.tables.reading import read
from tenfold.workflows.data.groups import group_numbers

QUICK = {"models": "linear", "effort": "quick", "test_size": 0.25}


@pytest.fixture(scope="module")
def visits():
    """Four visits by each of 20 patients in 3 centres, whose numbers start again in each."""
    rng = np.random.default_rng(0)
    person = np.repeat(np.arange(60), 4)
    x = rng.normal(size=240)
    y = x + rng.normal(size=60)[person]
    return pl.DataFrame({"center": person // 20, "id": person % 20, "x": x, "y": y})


def test_rows_share_a_group_if_they_agree_in_every_column():
    first = ["1", "11", "1", "A", "a ", None, None, "b", "b"]
    second = ["12", "2", "12.0", "x", "x", None, None, None, None]
    table = read(pl.DataFrame({"a": first, "b": second, "x": range(9)}))
    assert group_numbers(["a", "b"], table).tolist() == [0, 1, 0, 2, 2, 3, 4, 5, 5]


def test_the_pair_acts_as_one_column_that_joins_them(visits, tmp_path):
    joined = visits.select("x", "y", person=pl.format("{}-{}", "center", "id"))
    study = tenfold.fit(visits, "y", group=["center", "id"], **QUICK)
    expected = tenfold.fit(joined, "y", group="person", **QUICK)
    assert study.test == expected.test
    assert "with a new 'center' and 'id'" in study.verdict

    scores = tenfold.evaluate(expected, joined).test
    assert tenfold.evaluate(study.save(tmp_path / "out"), visits).test == scores
    assert tenfold.evaluate(study, visits, group=["id", "center"]).test == scores
    assert tenfold.evaluate(study, visits, group="id").test != scores
    half = tenfold.evaluate(study, visits.drop("center"))
    assert "missing_group" in {finding.code for finding in half.findings}


def test_no_column_of_a_pair_may_be_the_target(visits):
    with pytest.raises(tenfold.InputError, match="cannot be the target"):
        tenfold.fit(visits, "y", group=["y", "id"])
