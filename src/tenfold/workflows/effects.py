"""How much each input matters, other things equal, and how sure that is."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl

from tenfold.models.glm.families import GAUSSIAN
from tenfold.models.glm.fitting import GlmFit
from tenfold.models.glm.likelihood import aic, explained_share
from tenfold.results.columns import Provenance
from tenfold.results.effects import EffectsResult, formatted
from tenfold.results.progress import Progress
from tenfold.runtime.threads import using_threads
from tenfold.tables.names import as_name, as_names
from tenfold.tables.writing import write_rows
from tenfold.workflows.data.roles import Roles
from tenfold.workflows.input_table import InputTable
from tenfold.workflows.outcome import Outcome
from tenfold.workflows.provenance import changed_options, provenance
from tenfold.workflows.regression import diagnosis, sentences
from tenfold.workflows.regression.averages import average_effects
from tenfold.workflows.regression.design import Design, Specification, make_design
from tenfold.workflows.regression.estimation import Estimates, regress
from tenfold.workflows.regression.formula import Formula
from tenfold.workflows.regression.opening import open_inputs
from tenfold.workflows.regression.options import check_options
from tenfold.workflows.regression.sample import RegressionRoles, meaning_of_weights
from tenfold.workflows.regression.terms import find_interactions
from tenfold.workflows.regression.unadjusted import with_unadjusted
from tenfold.workflows.regression.uncertainty import ErrorChooser, Uncertainty, is_exact


class Effects(EffectsResult, Outcome):
    """What `effects` returns. `terms` and the others are named as in its summary.json."""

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
                "formatted": formatted(term),
                "unadjusted": term.unadjusted and formatted(term.unadjusted),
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
            "aic": self.aic,
            "rows": {"read": self.rows_read, "used": self.rows, "missing": self.missing},
            "terms": self.terms,
            "averages": self.averages,
            "joint_tests": self.joint_tests,
            "columns": self.columns,
            "findings": self.findings,
        }

    def _write(self, folder: Path) -> None:
        super()._write(folder)
        write_rows(self.frame, folder / "effects.csv")


def effects(
    data: Any,
    target: str | None = None,
    *,
    formula: str | None = None,
    family: str | None = None,
    reference: Mapping[str, object] | None = None,
    interaction: Sequence[str | tuple[str, str]] = (),
    weights: str | None = None,
    weights_are: str | None = None,
    exposure: str | None = None,
    trials: str | None = None,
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
    formula
        The whole model, as in "y ~ log(x) + bs(age, 4) + a * b", in place of `target`, `only` and
        `interaction`. It is run as Python, so never pass one from someone you do not trust.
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
    trials
        A column of counts. The target then counts the successes out of that many.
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
    check_options({name: value for name, value in options.items() if _is_given(value)})
    named = {"target": target, "weights": weights, "exposure": exposure, "trials": trials}
    served = {role: [] if name is None else [as_name(name)] for role, name in named.items()}
    served |= {"group": as_names(group), "outcome": []}
    chosen = Roles.of(drop=drop, include=include, only=only, copy=copy)
    parsed = None if formula is None else Formula(formula)
    if parsed:
        served |= {"target": parsed.outcome[:1], "outcome": parsed.outcome[1:]}
        chosen = parsed.with_inputs(chosen)

    with using_threads(jobs):
        source = open_inputs(data, chosen, served, reading, progress)
        roles = RegressionRoles.of(source, served)
        roles = replace(roles, weights_are=meaning_of_weights(source, roles, weights_are, errors))
        interactions = find_interactions(source, interaction)
        references = {source.table.find(name): own for name, own in (reference or {}).items()}
        asked = Specification(parsed, interactions, references, family, positive)
        design = make_design(source, roles, asked, may_group=errors != "classical")
        source.log.add(diagnosis.code_findings(design, as_names(reading.get("kind"))))

        options["interaction"] = [":".join(pair) for pair in interactions]
        return _estimate(source, design, errors, level, provenance("effects", data, options))


def _is_given(value: object) -> bool:
    return bool(value) if isinstance(value, list | tuple) else value is not None


def _estimate(
    source: InputTable, design: Design, errors: str, level: float, origin: Provenance
) -> Effects:
    roles = design.roles
    rows = design.rows
    response = design.response
    source.log.progress.stage(f"Fitting a {response.family.title}")
    regression = regress(design.regressors, response, roles, rows)
    chooser = ErrorChooser(source, roles, rows, errors)
    uncertainty = chooser.choose(regression)
    estimates = Estimates(regression, uncertainty.covariance, rows.groups, level)
    terms = with_unadjusted(estimates, response, chooser, level)
    averages, covered = average_effects(estimates, design)
    main_terms = [average.term for average in averages]
    main_terms += [term for own, term in terms.items() if own.parts and own not in covered]

    fit = regression.fit
    curves = diagnosis.find_curves(regression, rows, uncertainty)
    source.log.add(diagnosis.fit_findings(regression, roles, rows, uncertainty))
    source.log.add(diagnosis.curve_findings(curves, regression, design.has_formula))
    diagnostics = diagnosis.row_diagnostics(source, fit, rows, uncertainty)

    every_term = [estimates.intercept(), *terms.values()]
    return Effects(
        target=roles.target,
        positive=response.positive,
        outcome=response.name,
        family=response.family.name,
        ratio=response.family.ratio,
        level=level,
        verdict=sentences.headline(main_terms, averages, response, level),
        terms=every_term,
        averages=averages,
        main_terms=main_terms,
        joint_tests=estimates.joint_tests(),
        errors=uncertainty.kind,
        firth=fit.is_firth,
        method=sentences.method(fit, roles, uncertainty, every_term),
        weights_are=roles.weights_are,
        group=list(roles.group) if len(roles.group) > 1 else next(iter(roles.group), None),
        n_groups=None if rows.groups is None else int(rows.groups.max()) + 1,
        dispersion=uncertainty.dispersion,
        explained=explained_share(fit),
        aic=_aic(fit, design, uncertainty),
        rows_read=source.table.frame.height,
        rows=len(response.y),
        missing=rows.missing,
        curves=curves,
        diagnostics=diagnostics,
        residual_ranges=diagnosis.residual_ranges(regression, uncertainty),
        columns=source.columns,
        findings=source.log.findings,
        provenance=origin,
    )


def _aic(fit: GlmFit, design: Design, uncertainty: Uncertainty) -> float | None:
    """Sampling weights give no likelihood, and a line without noise gives an infinite one."""
    if design.roles.weights_are == "survey" or (fit.data.family is GAUSSIAN and is_exact(fit)):
        return None
    return aic(fit, uncertainty.counts, design.rows.trials)
