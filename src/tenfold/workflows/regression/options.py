"""Refusing the options of `effects` that make no sense, alone or together."""

from collections.abc import Mapping
from numbers import Real

from tenfold.models.glm.families import GLM_FAMILIES
from tenfold.runtime.errors import InputError
from tenfold.runtime.options import option
from tenfold.workflows.regression.response import FOR_CENSORED, FOR_CLASSES
from tenfold.workflows.regression.sample import WEIGHT_MEANINGS
from tenfold.workflows.regression.uncertainty import ERRORS

_CLASHES = {
    "formula": ("target", "only", "include", "interaction"),
    "trials": ("exposure", "positive"),
}


def check_options(given: Mapping[str, object]) -> None:
    """`given` has the keywords that the caller set."""
    if "target" not in given and "formula" not in given:
        raise InputError(
            f"Name the outcome with {option('target')}, or give a {option('formula')}."
        )
    for keyword, others in _CLASHES.items():
        if keyword in given and (clashing := [other for other in others if other in given]):
            raise InputError(f"{option(keyword)} cannot go with {option(clashing[0])}. Choose one.")
    _check_values(given)
    for keyword, family in (("exposure", "poisson"), ("trials", "binomial")):
        if keyword in given and given.get("family", family) != family:
            raise InputError(f"{option(keyword)} needs {option('family', family)}.")
    if "weights_are" in given and "weights" not in given:
        raise InputError(f"{option('weights_are')} needs a column of {option('weights')}.")
    if given.get("errors") == "classical":
        remedy = f"gives robust errors. Leave out {option('errors')}."
        if "group" in given:
            raise InputError(f"{option('group')} {remedy}")
        if given.get("weights_are") == "survey":
            raise InputError(f"{option('weights_are', 'survey')} {remedy}")


def _check_values(given: Mapping[str, object]) -> None:
    choices = {"family": GLM_FAMILIES, "errors": ERRORS, "weights_are": WEIGHT_MEANINGS}
    for keyword, allowed in choices.items():
        if keyword in given and given[keyword] not in allowed:
            message = (
                f"{option(keyword)} must be one of {', '.join(allowed)}; got {given[keyword]!r}."
            )
            if keyword == "family":
                message += f" {FOR_CLASSES} {FOR_CENSORED}"
            raise InputError(message)
    level = given.get("level")
    if "level" in given and not (isinstance(level, Real) and 0 < float(level) < 1):
        raise InputError(f"{option('level')} must be a share such as 0.95, got {level!r}.")
