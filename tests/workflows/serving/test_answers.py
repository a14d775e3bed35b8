"""What a request's body and query are answered with."""

import json
from pathlib import Path

import polars as pl
import pytest

import tenfold
from tenfold.workflows.serving.answers import TooLargeError, answer
from tenfold.workflows.serving.description import form_page, openapi, typical_record

SAVED = Path(__file__).parents[2] / "inference" / "storage" / "saved"
ROWS = pl.read_csv(SAVED / "format-2" / "rows.csv").head(4).to_dicts()


def saved(name):
    return tenfold.load(SAVED / f"{name}.tenfold")


def ask(model, records, **query):
    pairs = [(name, str(value)) for name, value in query.items()]
    return json.loads(answer(model, json.dumps(records).encode(), pairs))


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("price-linear", {"level": 0.8}),
        ("price-linear", {"reasons": 2}),
        ("three-bayes", {"top": 2, "unsure_below": 0.9}),
        ("clusters", {}),
        ("components", {}),
    ],
)
def test_records_get_the_columns_of_predict(name, options):
    model = saved(f"format-2/{name}")
    for records in (ROWS, [ROWS[0], dict.fromkeys(ROWS[0])], dict.fromkeys(ROWS[0])):
        expected = model.predict_frame(records, **options).to_dicts()
        assert ask(model, records, **options)["predictions"] == expected


def test_what_is_unusual_in_a_record_is_a_notice():
    (notice,) = ask(saved("format-2/three-bayes"), {**ROWS[0], "colour": "mauve"})["notices"]
    assert "mauve" in notice


@pytest.mark.parametrize(
    ("body", "query", "cause"),
    [
        (b"{", [], "not JSON"),
        (b"\xff", [], "not JSON"),
        (b"[" * 10_000, [], "not JSON"),
        (b"[1]", [], "must be a record"),
        (b"[]", [], "empty"),
        (b'{"size": 1}', [], "missing the columns 'weight'"),
        ([ROWS[0], {"size": 1}], [], "In record 2: The data is missing"),
        ({**ROWS[0], "size": [1, 2]}, [], "one value for each column"),
        (ROWS[0], [("reasons", "many")], r"\?reasons=many is no integer"),
        (ROWS[0], [("reasons", "-1")], "a count from 1"),
        (ROWS[0], [("level", "0.8")], "predicts numbers"),
        (ROWS[0], [("top", "1"), ("top", "2")], "given twice"),
        (ROWS[0], [("copy", "size")], "no option 'copy'"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_request_names_its_cause(body, query, cause):
    body = body if isinstance(body, bytes) else json.dumps(body).encode()
    with pytest.raises(tenfold.InputError, match=cause):
        answer(saved("format-2/three-bayes"), body, query)


@pytest.mark.parametrize("query", [{}, {"reasons": 1}])
def test_any_json_value_in_any_cell_is_answered_or_refused(query):
    model = saved("format-2/three-bayes")
    values = [10**400, 2**70, 1e308, float("inf"), True, "\ud800", "\0", {}, {"a": [1]}, [[1], "a"]]
    for name in [*model.layout.names, "spare", "\ud800"]:
        for value in values:
            try:
                assert len(ask(model, [{**ROWS[0], name: value}, ROWS[1]], **query)) == 2
            except tenfold.InputError:
                continue


def test_the_answers_size_is_bounded():
    with pytest.raises(TooLargeError):
        ask(saved("format-2/three-bayes"), ROWS * 501, reasons=1000)


@pytest.mark.parametrize(
    "name", ["format-1/three-linear-svm", "format-2/price-linear", "format-2/clusters"]
)
def test_the_description_has_the_columns_and_an_example_that_works(name):
    model = saved(name)
    record = openapi(model, "0")["components"]["schemas"]["Record"]
    kinds = {name: own["x-kind"] for name, own in record["properties"].items()}
    assert kinds == {column.name: column.kind for column in model.columns}
    assert ask(model, typical_record(model))["notices"] == []
    assert ("What moves the answer" in form_page(model)) == ("price" in name)
