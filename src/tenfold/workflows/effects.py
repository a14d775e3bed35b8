"""How much each input matters, other things equal, and how sure that is."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from itertools import chain
from numbers import Real
from pathlib import Path
from typing import Any

import polars as pl

from tenfold.models.glm.families import GLM_FAMILIES
from tenfold.models.glm.fitting import null_deviance
from tenfold.results.effects import EffectsResult, with_interval
from tenfold.results.progress import Progress
from tenfold.runtime.errors import InputError
from tenfold.runtime.options import option
from tenfold.runtime.threads import using_threads
from tenfold.tables.names import as_names
from tenfold.tables.writing import write_rows
from tenfold.workflows.input_table import open_table
from tenfold.workflows.outcome import Outcome
from tenfold.workflows.provenance import changed_options, provenance
from tenfold.workflows.regression import diagnosis, sentences
from tenfold.workflows.regression.estimation import estimate_terms, regress
from tenfold.workflows.regression.sample import (
    RegressionRoles,
    complete_rows,
    leave_out_unusable,
    notice_entity,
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
                or " ".join(with_interval(term)) + (term.shown_per and f" per {term.per}"),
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


def _check_options(family: str | None, errors: str, level: float, group: object) -> None:
    for keyword, value, allowed in (("family", family, GLM_FAMILIES), ("errors", errors, ERRORS)):
        if value is not None and value not in allowed:
            raise InputError(
                f"{option(keyword)} must be one of {', '.join(allowed)}; got {value!r}."
            )
    if not (isinstance(level, Real) and 0 < level < 1):
        raise InputError(f"{option('level')} must be a share such as 0.95, got {level!r}.")
    if errors == "classical" and group is not None:
        raise InputError(f"{option('group')} gives robust errors. Leave out {option('errors')}.")


def effects(
    data: Any,
    target: str,
    *,
    family: str | None = None,
    reference: Mapping[str, object] | None = None,
    interaction: Sequence[str | tuple[str, str]] = (),
    weights: str | None = None,
    exposure: str | None = None,
    group: str | None = None,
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
        entity that each row belongs to, for cluster-robust errors.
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
    _check_options(family, errors, level, group)
    given = {"target": target, "weights": weights, "exposure": exposure, "group": group}
    with using_threads(jobs):
        reserved = {name: f"the {role}" for role, name in given.items() if name is not None}
        source = open_table(data, drop, include, only, copy, reading, progress, reserved=reserved)
        roles = RegressionRoles.of(source, given)
        interactions = find_interactions(source, interaction)
        named = [*as_names(include), *(reference or ()), *chain(*interactions)]
        insisted = {*source.used} if only else {*map(source.table.find, named)}
        if roles.group is None and errors != "classical":
            roles = replace(roles, group=notice_entity(source, roles, insisted))
        leave_out_unusable(source, insisted)
        rows = complete_rows(source, roles)
        response = read_response(rows, roles, family, positive)
        regressors = make_terms(source, rows.frame, reference or {}, interactions)
        regression = regress(source, regressors, response, rows)
        uncertainty = choose_errors(regression, roles, rows.groups, errors)
        terms, tests = estimate_terms(regression, uncertainty.covariance, level)
        fit, curves = regression.fit, diagnosis.find_curves(regression, rows)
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
        method=sentences.method(fit, roles, uncertainty),
        group=roles.group,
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
