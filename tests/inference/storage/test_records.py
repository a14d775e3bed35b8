"""Records get the answers and the checks that a file gets."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

import tenfold
from tests.inference.storage.test_released import MODELS, SAVED, rows_for

ROWS = tenfold.read_table(SAVED / "rows.csv")
RIDGE = SAVED / "format-1" / "price-ridge-regression.tenfold"


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("path", MODELS, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_records_alone_or_together_are_predicted_as_their_file(path):
    model, records = tenfold.load(path), tenfold.read_table(rows_for(path)).to_dicts()
    predict = model.predict_proba if path.stem.startswith("t") else model.predict
    expected = predict(rows_for(path))

    assert_allclose(np.concatenate([predict(record) for record in records]), expected, atol=1e-9)
    assert_allclose(predict(records[:3]), expected[:3], atol=1e-9)
    assert_allclose(predict(records), expected, atol=1e-9)


def test_a_record_gets_the_notices_and_errors_of_a_file():
    model = tenfold.load(RIDGE)
    record = ROWS.drop_nulls().filter(pl.col("colour") == "red").row(0, named=True)
    expected = model.predict(pl.DataFrame([record]))

    respelled = {**record, "size": str(record["size"]), "colour": f" {record['colour'].upper()}"}
    assert_allclose(model.predict(record), expected)
    assert_allclose(model.predict(respelled), expected)
    assert_allclose(model.predict({**record, "day": record["day"].isoformat()}), expected)
    gaps = (model.predict({**record, "size": gap, "colour": gap}) for gap in (None, float("nan")))
    assert_allclose(*gaps)
    with pytest.warns(UserWarning, match="'mauve'"):
        model.predict({**record, "colour": "mauve"})
    with pytest.warns(UserWarning, match="far outside"):
        model.predict({**record, "size": 1e6})
    with pytest.raises(tenfold.InputError, match="'size'"):
        model.predict({name: value for name, value in record.items() if name != "size"})
    with pytest.raises(tenfold.InputError, match="list of records"):
        model.predict({name: [value] for name, value in record.items()})


@pytest.mark.filterwarnings("ignore")
def test_a_fresh_model_answers_many_threads_alike():
    path, records = SAVED / "format-1" / "two-blend.tenfold", ROWS.to_dicts() * 3
    expected, model = tenfold.load(path).predict_proba(records), tenfold.load(path)
    with ThreadPoolExecutor(8) as pool:
        assert_allclose(np.concatenate(list(pool.map(model.predict_proba, records))), expected)
