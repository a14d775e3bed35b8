"""From a table and a target to a tuned model and a verdict."""

import inspect
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from sklearn.exceptions import ConvergenceWarning

from tenfold.inference.model import Model
from tenfold.results.assessment import Assessment
from tenfold.results.columns import ColumnUse
from tenfold.results.finding import Finding
from tenfold.results.progress import Progress
from tenfold.results.study import FitResult
from tenfold.runtime.errors import InputError
from tenfold.runtime.forks import survives_forks
from tenfold.runtime.threads import using_threads
from tenfold.runtime.warning_log import held_warnings
from tenfold.search.executors import connect
from tenfold.tables.conform import conform
from tenfold.tables.names import as_names
from tenfold.tables.options import ReadOptions
from tenfold.tables.reading import read
from tenfold.tables.schema import Column
from tenfold.tables.table import Table
from tenfold.workflows.checks import class_findings, group_findings
from tenfold.workflows.provenance import provenance
from tenfold.workflows.study import Study
from tenfold.workflows.supervised.assess import assess, worst_mistakes
from tenfold.workflows.supervised.columns import assign_columns
from tenfold.workflows.supervised.contest import Contest, ContestRule, hold_contest
from tenfold.workflows.supervised.insights import gather_insights
from tenfold.workflows.supervised.leaks import find_leaks
from tenfold.workflows.supervised.objective import Objective
from tenfold.workflows.supervised.partition import (
    Partition,
    SplitRule,
    partition,
)
from tenfold.workflows.supervised.plan import Shape
from tenfold.workflows.supervised.problem import Problem
from tenfold.workflows.supervised.verdict import assessment_findings, verdict


@survives_forks
def fit(
    data: Any,
    target: str,
    *,
    task: str | None = None,
    metric: str | None = None,
    positive: object = None,
    models: str | Sequence[str] = (),
    effort: str = "normal",
    prefer: str = "best",
    group: str | None = None,
    time_column: str | None = None,
    test: Any = None,
    test_size: float = 0.25,
    folds: int | None = None,
    drop: str | Sequence[str] = (),
    include: str | Sequence[str] = (),
    scheduler: str | None = None,
    seed: int = 0,
    jobs: int | None = None,
    progress: Progress | None = None,
    **reading: Any,
) -> Study:
    """Tune every family of models on a table, and test the winner on rows set aside.

    `data` and `test` are paths, or pandas or polars frames. The keywords are the options of
    `tenfold fit`; those not named here are reading options, as for `tenfold.read_table`.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> flowers = load_iris(as_frame=True).frame
    >>> study = fit(flowers, target="target", models=["knn", "bayes"])
    >>> study.test["accuracy"].low > study.test["accuracy"].baseline
    True
    """
    arguments = dict(locals())
    if hasattr(target, "__len__") and not isinstance(target, str):
        raise InputError("target is the name of a column. Add the values to the table first.")
    origin = provenance("fit", data, {**_non_default(arguments), **reading}, seed)
    names = models.split(",") if isinstance(models, str) else as_names(models)
    contest_rule = ContestRule([name.strip() for name in names], effort, prefer)
    options, log = ReadOptions.of(reading), _Log(progress or Progress())

    with connect(scheduler) as executor, using_threads(jobs), held_warnings():
        log.progress.stage("Reading")
        labels = [group] if group and group != time_column else []
        table = read(data, options, target=target, task=task, as_typed=labels)
        group, time_column = (name and table.find(name) for name in (group, time_column))
        target_column = table.columns[table.find(target)]
        rule = SplitRule(target_column, group, time_column, test_size, folds, seed)
        uses, included, findings = assign_columns(table, rule, drop, include)
        log.add([*table.findings, *findings])
        columns = _used(table, uses)
        given = None if test is None else _read_test(test, columns, rule, options, log)

        def split_on(columns: Sequence[Column], earlier: Partition | None = None) -> Partition:
            seen = earlier.train.table.row_numbers if earlier else None
            return partition(table, given, [column.name for column in columns], rule, seen)

        log.progress.stage("Splitting and checking")
        split = split_on(columns)
        objective = Objective.choose(rule.target, split.train.y, metric, positive)
        objective.require_measurable(split.test.y)
        leaks = find_leaks(split.train, list(columns), rule.target, included, seed)
        if leaks.recodes:
            note = "only restates the target"
            uses = [
                replace(u, used=False, note=note) if u.name in leaks.recodes else u for u in uses
            ]
            columns = _used(table, uses)
            split = split_on(columns, split)
        log.add([*split.findings, *class_findings(split.final.y, rule.target), *leaks.findings])
        if not (group or time_column or split.test_is_given):
            log.add(group_findings(table, int(split.final.units.max()) + 1, [rule.target.name]))

        run = _tune_and_test(split, columns, objective, contest_rule, executor, log.progress)
        without_suspects = None
        innocent = tuple(column for column in columns if column.name not in leaks.suspects)
        if leaks.suspects and innocent:
            log.progress.stage("Starting again without the suspect columns")
            fair = split_on(innocent, split)
            again = _tune_and_test(fair, innocent, objective, contest_rule, executor, log.progress)
            without_suspects = again.assessment

        log.progress.stage("Explaining the winner")
        insights = gather_insights(
            run.problem, run.contest, run.predictor, split.test, leaks.strengths
        )
        log.progress.stage("Fitting the final model")
        final = run.predictor
        if not split.test_is_given:
            final = run.contest.winner.predictor(run.problem, split.final, rule.kept_together)
        log.add(run.findings)

    telling = [importance.column for importance in insights.importances]
    mistakes = worst_mistakes(run.assessment, split.test.table, telling)
    result = FitResult(
        verdict=verdict(run.assessment, final.supervised.title, leaks.suspects, without_suspects),
        columns=uses,
        rows=split.counts(table.rows_read, len(run.problem.folds)),
        leaderboard=run.contest.leaderboard,
        best=run.contest.winner.family,
        assessment=replace(run.assessment, mistakes=mistakes),
        insights=insights,
        findings=[*assessment_findings(run.assessment), *log.findings],
        provenance=origin,
        without_suspects=without_suspects,
    )
    return Study(result, final, run.predictor)


def _non_default(arguments: dict[str, Any]) -> dict[str, Any]:
    """Return the keywords that the caller set, and that bear on the result."""
    defaults = dict(inspect.unwrap(fit).__kwdefaults__)
    for name in ("seed", "jobs", "scheduler", "progress"):
        del defaults[name]
    changed = {n: arguments[n] for n, default in defaults.items() if arguments[n] is not default}
    changed = {
        n: v for n, v in changed.items() if not isinstance(v, str | float) or v != defaults[n]
    }
    return {"target": arguments["target"], **changed}


class _Log:
    """Keeps findings, and passes them on as they are made."""

    def __init__(self, progress: Progress) -> None:
        self.progress = progress
        self.findings: list[Finding] = []

    def add(self, findings: Iterable[Finding]) -> None:
        for finding in findings:
            self.findings.append(finding)
            self.progress.notice(finding)


def _used(table: Table, uses: list[ColumnUse]) -> tuple[Column, ...]:
    return tuple(table.columns[use.name] for use in uses if use.used)


def _read_test(
    test: Any, columns: Sequence[Column], rule: SplitRule, options: ReadOptions, log: _Log
) -> Table:
    extra = [rule.kept_together] if rule.kept_together else []
    try:
        given = conform(test, columns, options, target=rule.target, extra=extra)
    except InputError as error:
        raise InputError(f"In the --test rows: {error}") from error
    log.add(replace(f, message=f"In the test rows: {f.message}") for f in given.findings)
    return given


@dataclass(frozen=True)
class _Run:
    problem: Problem
    contest: Contest
    predictor: Model
    assessment: Assessment
    findings: list[Finding]


def _tune_and_test(
    split: Partition,
    columns: tuple[Column, ...],
    objective: Objective,
    rule: ContestRule,
    executor: Any,
    progress: Progress,
) -> _Run:
    seed = split.rule.seed
    problem = Problem(split.train, columns, objective, split.folds(), seed)
    shape = Shape.of(problem, rule.effort, bool(rule.models), bool(split.final.y.min() > 0))
    contest = hold_contest(problem, shape, rule, executor, progress)
    progress.stage("Testing the winner")
    with held_warnings() as raised:
        predictor = contest.winner.predictor(problem, split.train, split.rule.kept_together)
    findings = []
    if any(isinstance(warning, ConvergenceWarning) for warning in raised):
        message = "The winner's solver stopped at its limit. Its scores are those of that model."
        findings.append(Finding("not_converged", message))
    in_time_order = split.rule.time is not None
    assessment = assess(predictor, split.test, seed, in_time_order)
    return _Run(problem, contest, predictor, assessment, findings)
