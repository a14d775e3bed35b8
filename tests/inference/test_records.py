"""Rows given as dicts."""

import numpy as np
import pandas as pd
import pytest

import tenfold


@pytest.fixture(scope="module")
def frame():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "price": [f"${value:,.2f}" for value in rng.uniform(5, 5000, 120)],
            "ratio": rng.uniform(0, 9, 120).round(3),
            "day": pd.date_range("2024-01-01", periods=120, freq="7h")[rng.permutation(120)],
            "zip": rng.choice(["01400", "02100"], 120),
            "count": pd.array(rng.integers(0, 9, 120), "Int64"),
        }
    )
    frame.loc[3, ["ratio", "day", "count"]] = None
    return frame.assign(y=frame["ratio"].fillna(0) + 3 * (frame["zip"] == "01400"))


@pytest.fixture(scope="module")
def model(frame):
    return tenfold.fit(frame, "y", models="linear", effort="quick").model


def test_a_row_of_a_frame_is_one_record(frame, model):
    answers = [model.predict(frame.iloc[row]).item() for row in range(5)]
    np.testing.assert_allclose(answers, model.predict(frame.head(5)))
    assert model.predict_frame(frame.iloc[0], copy="zip")["zip"].to_list() == [frame["zip"][0]]


def test_a_record_reads_the_same_beside_records_of_other_types(frame, model):
    first = frame.iloc[0].to_dict()
    others = {**first, "price": 1200.5, "ratio": "1.5", "zip": 1400, "day": "3 Jan 2024"}
    alone = [model.predict(first).item(), model.predict(others).item()]
    np.testing.assert_allclose(model.predict([first, others]), alone)
    np.testing.assert_allclose(model.predict_frame([first, others])["prediction"], alone)
