"""What a model takes and gives, for programs as OpenAPI and for people as a form."""

import math
from typing import Any

import numpy as np

from tenfold.columns.amount import Amount
from tenfold.columns.category import Category
from tenfold.columns.kind import Column
from tenfold.columns.number import Number
from tenfold.inference.model import Model
from tenfold.inference.predictors import Supervised
from tenfold.inference.records import Records
from tenfold.report.page import render
from tenfold.workflows.serving.answers import MOST_BYTES, PARAMETERS

_REASONS_SHOWN = 8
_QUARTILES = np.array([0.25, 0.5, 0.75])


def typical_record(model: Model) -> dict[str, Any]:
    """Return the middle of each amount and the commonest of each category, with no text."""
    return {column.name: _typical(model, place) for place, column in enumerate(model.columns)}


def _typical(model: Model, place: int) -> float | str | None:
    column = model.columns[place]
    histogram = model.summaries.histogram(place) if model.summaries else None
    if isinstance(column, Category) and column.levels:
        return column.levels[histogram.shares[: len(column.levels)].argmax() if histogram else 0]
    if not isinstance(column, Amount) or column.low is None:
        return None
    lower = middle = upper = column.low
    if histogram:
        below = histogram.shares[:-1].cumsum()
        lower, middle, upper = histogram.values[below.searchsorted(below[-1] * _QUARTILES)].tolist()
    if not isinstance(column, Number):
        return column.spell(middle)
    # A bin's mean has more digits than a person would type.
    return round(middle, 1 - math.floor(math.log10(upper - lower))) if upper > lower else middle


def n_reasons(model: Model) -> int:
    """Return how many reasons the form shows, which is none if the model can give none."""
    can_explain = isinstance(model.predictor, Supervised) and model.summaries is not None
    return min(len(model.columns), _REASONS_SHOWN) if can_explain else 0


def _title(model: Model) -> str:
    if isinstance(model.predictor, Supervised):
        return f"Predicting {model.predictor.target.name}"
    return f"Finding {type(model.predictor).__name__.lower()}"


def form_page(model: Model) -> str:
    predictor = model.predictor
    positive = threshold = None
    if isinstance(predictor, Supervised) and predictor.positive is not None:
        positive = predictor.target.levels[predictor.positive]
        threshold = predictor.threshold
    return render(
        "serve.html",
        title=_title(model),
        subtitle=predictor.title if isinstance(predictor, Supervised) else "",
        columns=model.columns,
        typical=typical_record(model),
        positive=positive,
        threshold=threshold,
        n_reasons=n_reasons(model),
    )


def openapi(model: Model, checksum: str | None) -> dict[str, Any]:
    example = typical_record(model)
    record = {
        "type": "object",
        "description": "Null is a missing value. Other properties are ignored.",
        "properties": {column.name: _column_schema(column) for column in model.columns},
        "required": list(example),
        "examples": [example],
    }
    one = {"$ref": "#/components/schemas/Record"}
    answers = _object(
        predictions={"type": "array", "items": _prediction_schema(model)},
        notices={"type": "array", "items": {"type": "string"}},
    )
    error = _object(error={"type": "string"})
    predict = {
        "operationId": "predict",
        "parameters": [
            {
                "name": name,
                "in": "query",
                "description": own.meaning,
                "schema": {"type": own.json_type},
            }
            for name, own in PARAMETERS.items()
        ],
        "requestBody": {
            "required": True,
            **_content(
                "One record or a list of them.",
                {"oneOf": [one, {"type": "array", "items": one, "minItems": 1}]},
            ),
        },
        "responses": {
            "200": _content("An answer for each record, in order.", answers),
            "413": _content(f"The body is over {MOST_BYTES:,} bytes, or asks too much.", error),
            "422": _content("A record or an option must be corrected.", error),
        },
    }
    text = {"type": "string"}
    health = _object(status=text, release=text, checksum={"type": ["string", "null"]})
    return {
        "openapi": "3.1.0",
        "info": {"title": _title(model), "version": checksum or "unsaved"},
        "paths": {
            "/predict": {"post": predict},
            "/health": {
                "get": {
                    "operationId": "health",
                    "responses": {"200": _content("The release and the model's checksum.", health)},
                }
            },
        },
        "components": {"schemas": {"Record": record}},
    }


def _column_schema(column: Column) -> dict[str, Any]:
    """A category's levels are only examples, since a new level is answered too."""
    schema: dict[str, Any] = {
        "type": ["string", "null"],
        "description": f"{column.kind} {column.unit_name}".strip(),
        "x-kind": column.kind,
    }
    if isinstance(column, Number):
        schema["type"] = ["number", "string", "null"]
    if column.levels:
        schema["examples"] = list(column.levels)
    return schema


def _prediction_schema(model: Model) -> dict[str, Any]:
    blank = Records.read([dict.fromkeys(model.layout.names)], model.layout)
    outputs = model.predictor.outputs(model.predictor.apply(blank.rows))
    return {
        "type": "object",
        "description": "The columns of predict. Options add others, or replace these.",
        "properties": {
            name: {"type": ["number" if dtype.is_numeric() else "string", "null"]}
            for name, dtype in outputs.schema.items()
        },
    }


def _object(**properties: dict[str, Any]) -> dict[str, Any]:
    return {"type": "object", "properties": properties, "required": list(properties)}


def _content(description: str, schema: dict[str, Any]) -> dict[str, Any]:
    return {"description": description, "content": {"application/json": {"schema": schema}}}
