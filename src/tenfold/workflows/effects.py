"""How much each input matters, other things equal, and how sure that is."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from itertools import chain
from numbers import Real
from pathlib import Path
from typing import Any

import polars as pl

from tenfold.models.glm.families import GAUSSIAN, GLM_FAMILIES
from tenfold.models.glm.fitting import null_deviance
from tenfold.results.effects import EffectsResult, with_interval
from tenfold.results.progress import Progress
from tenfold.runtime.errors import InputError
from tenfold.runtime.options import option
from tenfold.runtime.threads import using_threads
from tenfold.tables.names import as_name, as_names
from tenfold.tables.writing import write_rows
from tenfold.workflows.data.roles import Roles
from tenfold.workflows.outcome import Outcome
from tenfold.workflows.provenance import changed_options, provenance
from tenfold.workflows.regression import diagnosis, sentences
from tenfold.workflows.regression.entities import notice_entity
from tenfold.workflows.regression.estimation import estimate_terms, regress
from tenfold.workflows.regression.opening import open_inputs
from tenfold.workflows.regression.sample import (
    WEIGHT_MEANINGS,
    RegressionRoles,
    complete_rows,
    leave_out_unusable,
    meaning_of_weights,
    read_response,
)
from tenfold.workflows.regression.terms import find_interactions, make_terms
from tenfold.workflows.regression.uncertainty import ERRORS, choose_errors


class Effects(EffectsResult, Outcome):
    """What `effects` returns. A notebook shows its report; `save` writes it to a folder."""

    def __repr__(self) -> str:
        return " ".join([*self.verdict, *(f.message for f in self.findings if f.serious)])

    @property
    def frame(self) -> pl.DataFrame:
        """The table of effects.csv."""
        joint = {test.column: test.p_value for test in self.joint_tests}
        numbers = ["estimate", "std_error", "low", "high", "p_value"]
        numbers += ["ratio", "ratio_low", "ratio_high"] if self.ratio else []
        rows = [
            {
                "term": term.name,
                **{name: getattr(term, name) for name in ("column", "level", "rows", *numbers)},
                "joint_p_value": joint.get(term.column or ""),
                "unit": term.unit or None,
                "formatted": term.note
                or " ".join(with_interval(term)).strip() + (term.shown_per and f" per {term.per}"),
            }
            for term in self.terms
        ]
        return pl.DataFrame(rows, infer_schema_length=None)

    def report(self) -> str:
        from tenfold.report.effects import effects_report

        return effects_report(self)

    def _summary(self) -> dict[str, Any]:
        plain = ("target", "positive", "family", "level", "errors", "firth", "method")
        return {
            "verdict": " ".join(self.verdict),
            **{name: getattr(self, name) for name in (*plain, "group", "n_groups", "dispersion")},
            "weights_are": self.weights_are,
            "explained": self.explained,
            "rows": {"read": self.rows_read, "used": self.rows, "missing": self.missing},
            "terms": [asdict(term) for term in self.terms],
            "joint_tests": [asdict(test) for test in self.joint_tests],
            "columns": [asdict(column) for column in self.columns],
            "findings": self.findings,
        }

    def _write(self, folder: Path) -> None:
        super()._write(folder)
        write_rows(self.frame, folder / "effects.csv")


def _check_options(
    family: str | None,
    errors: str,
    level: float,
    weights_are: str | None,
    given: Mapping[str, list[str]],
) -> None:
    for keyword, value, allowed in (
        ("family", family, GLM_FAMILIES),
        ("errors", errors, ERRORS),
        ("weights_are", weights_are, WEIGHT_MEANINGS),
    ):
        if value is not None and value not in allowed:
            raise InputError(
                f"{option(keyword)} must be one of {', '.join(allowed)}; got {value!r}."
            )
    if not (isinstance(level, Real) and 0 < level < 1):
        raise InputError(f"{option('level')} must be a share such as 0.95, got {level!r}.")
    if weights_are and not given["weights"]:
        raise InputError(f"{option('weights_are')} needs a column of {option('weights')}.")
    if errors == "classical" and (given["group"] or weights_are == "survey"):
        cause = option("group") if given["group"] else option("weights_are", "survey")
        raise InputError(f"{cause} gives robust errors. Leave out {option('errors')}.")


def effects(
    data: Any,
    target: str,
    *,
    family: str | None = None,
    reference: Mapping[str, object] | None = None,
    interaction: Sequence[str | tuple[str, str]] = (),
    weights: str | None = None,
    weights_are: str | None = None,
    exposure: str | None = None,
    group: str | Sequence[str] | None = None,
    positive: object = None,
    level: float = 0.95,
    errors: str = "auto",
    drop: Sequence[str] = (),
    include: Sequence[str] = (),
    only: Sequence[str] | None = None,
    copy: Sequence[str] = (),
    jobs: int | None = None,
    progress: Progress | None = None,
    **reading: Any,
) -> Effects:
    """Regress `target` on the other columns of a file or frame, without a penalty.

    Parameters
    ----------
    family
        "gaussian", "binomial" or "poisson". By default binomial for two classes, Poisson with an
        exposure, and otherwise gaussian.
    reference
        For a category, the level that the others are compared with. By default the commonest, or
        the lowest of an ordered one.
    interaction
        Products of two inputs, each as "A:B".
    weights, exposure, group
        Columns of row weights; of the time or size that each count was observed over; and of the
        entity that each row belongs to, for cluster-robust errors. Several columns may make
        up the group. Name it in `include` too, to give each group its own term.
    weights_are
        "counts" of equal rows, "survey" for sampling weights, or "precision" for inverse variances.
        Whole numbers could be any of these, so they need it.
    positive
        The class whose odds are given.
    level
        The coverage of the intervals.
    errors
        "auto" chooses the standard errors that the data call for; "classical" and "robust" insist.
    copy
        Columns that name the influential rows.
    data, drop, include, only, jobs, progress, **reading
        As for `tenfold.fit`.

    Examples
    --------
    >>> doses = pl.DataFrame({"dose": [1, 2, 3, 4, 5], "growth": [2.1, 3.9, 6.2, 7.8, 10.1]})
    >>> effects(doses, "growth").verdict[0]
    'Each 1 more in dose is associated with a change of +1.99 in growth (1.80 to 2.18).'
    """
    options = {"target": target, **changed_options(effects, locals())}
    given = {"target": target, "weights": weights, "exposure": exposure}
    names = {role: [] if name is None else [as_name(name)] for role, name in given.items()}
    names["group"] = as_names(group)
    _check_options(family, errors, level, weights_are, names)
    chosen = Roles.of(drop=drop, include=include, only=only, copy=copy)
    with using_threads(jobs):
        source = open_inputs(data, chosen, names, reading, progress)
        insisted = source.roles.insisted & set(source.used)
        roles = RegressionRoles.of(source, target, weights, exposure, names["group"])
        roles = replace(roles, weights_are=meaning_of_weights(source, roles, weights_are, errors))
        interactions = find_interactions(source, interaction)
        insisted.update(map(source.table.find, chain(reference or (), *interactions)))
        if not roles.group and errors != "classical":
            roles = replace(roles, group=notice_entity(source, roles, insisted))
        leave_out_unusable(source, insisted)
        rows = complete_rows(source, roles)
        response = read_response(rows, roles, family, positive)
        if roles.weights and not roles.weights_are:
            is_linear = response.family is GAUSSIAN
            roles = replace(roles, weights_are="precision" if is_linear else "survey")
        regressors = make_terms(source, rows.frame, reference or {}, interactions, insisted)
        regression = regress(source, regressors, response, roles, rows)
        uncertainty = choose_errors(source, regression, roles, rows, errors)
        terms, tests = estimate_terms(regression, uncertainty.covariance, rows.groups, level)
        fit = regression.fit
        curves = diagnosis.find_curves(regression, rows, uncertainty)
        source.log.add(diagnosis.fit_findings(regression, roles, rows, uncertainty))
        source.log.add(diagnosis.curve_findings(curves))
        diagnostics = diagnosis.row_diagnostics(source, fit, rows, uncertainty)

    options |= {"interaction": [*map(":".join, interactions)]}
    return Effects(
        target=roles.target,
        positive=response.positive,
        outcome=response.name,
        family=response.family.name,
        ratio=response.family.ratio,
        level=level,
        verdict=sentences.headline(terms, interactions, response, level),
        terms=terms,
        joint_tests=tests,
        errors=uncertainty.kind,
        firth=fit.is_firth,
        method=sentences.method(fit, roles, uncertainty, terms),
        weights_are=roles.weights_are,
        group=list(roles.group) if len(roles.group) > 1 else next(iter(roles.group), None),
        n_groups=None if rows.groups is None else int(rows.groups.max()) + 1,
        dispersion=uncertainty.dispersion,
        explained=1 - fit.data.deviance(fit.linear) / null_deviance(fit.data),
        rows_read=source.table.frame.height,
        rows=len(response.y),
        missing=rows.missing,
        curves=curves,
        diagnostics=diagnostics,
        residual_ranges=diagnosis.residual_ranges(regression, uncertainty),
        columns=source.columns,
        findings=source.log.findings,
        provenance=provenance("effects", data, options),
    )
