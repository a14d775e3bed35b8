"""From the body and the query of a request to its answer. It knows no web framework."""

import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from tenfold.inference.model import Model
from tenfold.inference.predictors import Supervised
from tenfold.inference.records import Record, Records, as_records
from tenfold.inference.request import Request
from tenfold.results.finding import Finding
from tenfold.results.progress import FindingLog
from tenfold.runtime.errors import InputError
from tenfold.runtime.options import Spelling, option, spelled_by
from tenfold.runtime.wording import listed, quoted
from tenfold.tables.layout.matching import by_name
from tenfold.tables.names import as_name

# These two bound the memory that one request can take.
MOST_BYTES = 5 * 2**20
MOST_CELLS = 2_000_000


class TooLargeError(InputError):
    """A request or its answer is beyond the limits."""


class Parameter(NamedTuple):
    """An option of `predict` in the query. `json_type` and `meaning` are for OpenAPI."""

    parse: Callable[[str], object]
    json_type: str
    meaning: str


PARAMETERS = {
    "reasons": Parameter(int, "integer", "Add each record's strongest reasons, this many."),
    "level": Parameter(float, "number", "The share of outcomes that an interval should hold."),
    "threshold": Parameter(float, "number", "Predict the positive class from this probability."),
    "top": Parameter(int, "integer", "Give only this many of the likeliest labels."),
    "unsure_below": Parameter(float, "number", "No prediction under this probability."),
    "decimal": Parameter(str, "string", "point or comma, for numbers sent as text."),
    "date_order": Parameter(str, "string", "day-first or month-first."),
    "allow_blank": Parameter(str, "string", "A column that may be null in every record."),
}


class _Query(Spelling):
    def option(self, name: str, value: Any) -> str:
        values = value if isinstance(value, list | tuple) else ["" if value is None else value]
        return "?" + "&".join(f"{name}={own}" for own in values)


def answer(model: Model, body: bytes, query: Iterable[tuple[str, str]] = ()) -> str:
    """Return the answer as JSON, or raise `InputError`."""
    with spelled_by(_Query()):
        options = _options(query)
        records = _records(body, model)
        _check_size(len(records), model, options.get("reasons", 0))
        predictions, findings = _predictions(model, records, options)
    notices = [finding.message for finding in findings]
    return json.dumps({"predictions": predictions, "notices": notices}, allow_nan=False)


def _options(query: Iterable[tuple[str, str]]) -> dict[str, Any]:
    options: dict[str, Any] = {}
    for name, text in query:
        if name not in PARAMETERS:
            raise InputError(f"There is no option {quoted(name)}. Use {listed(PARAMETERS, 20)}.")
        if name == "allow_blank":
            options.setdefault(name, []).append(text)
            continue
        if name in options:
            raise InputError(f"{option(name)} is given twice. Give it once.")
        parameter = PARAMETERS[name]
        try:
            options[name] = parameter.parse(text)
        except ValueError:
            raise InputError(f"{option(name, text)} is no {parameter.json_type}.") from None
    return options


def _records(body: bytes, model: Model) -> Sequence[Record]:
    try:
        parsed = json.loads(body)
        # An escape can spell half of a character, which no table can hold.
        json.dumps(parsed, ensure_ascii=False).encode()
    except (ValueError, RecursionError) as error:
        raise InputError(f"The body is not JSON: {error}.") from None
    records = as_records(parsed)
    if records is None:
        raise InputError(
            "The body must be a record, which is an object with a value for each column, or a "
            "list of records."
        )
    # In a list, a column that only some records lack would be read as blank.
    if len(records) > 1:
        checked = set()
        for number, keys in enumerate(map(frozenset, records), 1):
            if keys not in checked:
                try:
                    by_name(sorted(map(as_name, keys)), model.columns)
                except InputError as error:
                    raise InputError(f"In record {number}: {error}") from None
                checked.add(keys)
    return records


def _check_size(n_records: int, model: Model, reasons: int) -> None:
    n_classes = model.predictor.n_classes if isinstance(model.predictor, Supervised) else 0
    if n_records > 1 and n_records * (n_classes + reasons) > MOST_CELLS:
        raise TooLargeError(
            f"The answer would have over {MOST_CELLS:,} values. Send fewer records."
        )


def _predictions(
    model: Model, records: Sequence[Record], options: Mapping[str, Any]
) -> tuple[list[dict[str, Any]], Sequence[Finding]]:
    """Answer as `predict_frame` does, but where possible without making a table of the records."""
    if options.keys() <= {"level", "threshold", "top", "unsure_below"}:
        request = Request(**options)
        predictor = request.checked(model.predictor)
        read = Records.read(records, model.layout)
        if not read.blank.any():
            answers, outputs = predictor.answer(read.rows, **request.output_options)
            at_limits = predictor.limit_findings(predictor.count_at_limits(answers))
            return outputs.to_dicts(), [*read.findings, *at_limits]
    notices = FindingLog()
    return model.predict_frame(records, progress=notices, **options).to_dicts(), notices.findings
