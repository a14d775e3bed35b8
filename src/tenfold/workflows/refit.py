"""A model's fit again, on new rows."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from tenfold.inference.model import Model
from tenfold.inference.text.encoders import embedder_for
from tenfold.results.finding import Finding
from tenfold.results.progress import Progress
from tenfold.runtime.errors import InputError
from tenfold.runtime.options import option
from tenfold.runtime.warning_log import warn
from tenfold.workflows.any_model import AnyModel, as_model
from tenfold.workflows.fit import fit
from tenfold.workflows.history.options import (
    SOURCE_OPTIONS,
    is_unset,
    question_of,
    recover_options,
    source_type,
    stored_keywords,
)
from tenfold.workflows.study import Study

# Giving the first of a pair sets the stored second aside, since `fit` takes only one of them.
_RIVALS = {"test": "test_size", "test_size": "test", "query": "table", "table": "query"}
_UNSTORED = {
    "models": "a Candidate of your own",
    "metric": "a scorer of your own",
    "test": "a separate table of test rows",
    "query": "a query",
}


def refit(
    model: AnyModel, data: object, *, progress: Progress | None = None, **options: Any
) -> Study:
    """Run `fit` on new rows with the options of a model's own fit. The model is chosen afresh.

    Parameters
    ----------
    model
        A `Model`, the `Study` that has one, or its path.
    data, progress
        As for `tenfold.fit`.
    **options
        Any of `tenfold.fit`'s. Each takes the place of the stored one, and None or "" removes it.
    """
    model = as_model(model)
    overridden = {*options, *(_RIVALS[name] for name in options if name in _RIVALS)}
    repeated, findings = _options_to_repeat(model, data, overridden)
    for finding in findings:
        if progress:
            progress.notice(finding)
        elif finding.serious:
            warn(finding.message)
    given = {name: value for name, value in options.items() if not is_unset(value)}
    # The same question is asked again, unless the user asks another.
    question = {} if overridden & {"target", "task"} else question_of(model)
    question = {name: value for name, value in question.items() if name not in overridden}
    keywords = {"target": model.supervised.target.name, **question, **repeated, **given}
    if keywords.get("embed") and "encoder" not in overridden:
        keywords["encoder"] = _own_encoder(model)
    try:
        study = fit(data, progress=progress, **keywords)
    except InputError as error:
        raise InputError(
            f"{error} The model's options are {_spelled({**question, **repeated})}. To change "
            "one, give it again. An empty name removes one that names columns."
        ) from error
    result = replace(study.result, findings=[*findings, *study.findings])
    return replace(study, result=result)


def _own_encoder(model: Model) -> str | None:
    """Return the name on the hub or the folder of the model's encoder, if it has one."""
    encoder = next(iter(model.layout.encoders.values()), None)
    if encoder is None:
        return None
    return encoder.name if encoder.revision else str(embedder_for(encoder).folder)


def _options_to_repeat(
    model: Model, data: object, overridden: set[str]
) -> tuple[dict[str, Any], list[Finding]]:
    history = model.supervised.history
    stored = stored_keywords(history.options) if history else recover_options(model)
    repeated = {name: value for name, value in stored.items() if name not in overridden}
    if history is None:
        return repeated, [_recovery_finding(repeated, stored)]
    findings = list(_unstored_findings(set(history.options.unstored) - overridden))
    if history.options.source_type != source_type(data) and (
        unsuited := {name: repeated.pop(name) for name in SOURCE_OPTIONS if name in repeated}
    ):
        message = f"Left out {_spelled(unsuited)}, as the model's rows came in another format."
        findings.append(Finding("options_not_repeated", message))
    message = f"Repeating {_spelled(repeated) or 'no option'}."
    if replaced := {name: value for name, value in stored.items() if name in overridden}:
        message += f" Your options replace {_spelled(replaced)}."
    return repeated, [Finding("options_repeated", message), *findings]


def _unstored_findings(names: set[str]) -> Iterator[Finding]:
    for name in sorted(names):
        message = (
            f"The model was fitted with {_UNSTORED.get(name, 'an option')} that its file cannot "
            f"hold, so that is not repeated. To use it, give {option(name)} again."
        )
        yield Finding("options_not_repeated", message, serious=True)


def _recovery_finding(repeated: Mapping[str, Any], recovered: Mapping[str, Any]) -> Finding:
    others = ("metric", "cost", "weights", "time_column", "models", "effort", "shareable", "by")
    unknown = ", ".join(option(name) for name in others if name not in recovered)
    message = (
        "This model does not store its options, as none from before release 0.3 does. Recovered "
        f"from the model itself: {_spelled(repeated)}. Any others cannot be recovered, so give "
        f"them again if you used them, such as {unknown}."
    )
    return Finding("options_recovered", message, serious=True)


def _spelled(options: Mapping[str, Any]) -> str:
    return " ".join(option(name, value) for name, value in options.items())
