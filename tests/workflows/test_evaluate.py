"""What `evaluate` takes from the saved model."""

import numpy as np
import pytest

import tenfold
from tests.workflows.tables import classes


def test_a_model_is_judged_by_the_cost_that_it_was_fitted_with(tmp_path):
    cost = {"miss": 9, "false_alarm": 2}
    study = tenfold.fit(classes(200), "y", cost=cost, models="linear", effort="quick")
    new = classes(100, seed=1)
    summary = tenfold.evaluate(study.save(tmp_path / "out"), new).summary()

    is_case = new["y"].to_numpy() == summary["positive"]
    is_flagged = np.asarray(study.model.predict(new)) == summary["positive"]
    expected = np.mean(9 * (is_case & ~is_flagged) + 2 * (is_flagged & ~is_case))
    assert summary["cost"]["per_row"] == pytest.approx(expected)

    other = tenfold.evaluate(study, new, cost={"miss": 1, "false_alarm": 3}).summary()
    assert other["threshold"] == 0.75
