"""From a table and a target to a tuned model and a verdict."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import sklearn

from tenfold.results.progress import FindingLog, Progress
from tenfold.runtime.threads import using_threads
from tenfold.runtime.warning_log import held_warnings
from tenfold.search.executors import connect
from tenfold.tables.names import as_names
from tenfold.tables.options import ReadOptions
from tenfold.tables.roles import find_only
from tenfold.workflows.compiling import compile_for
from tenfold.workflows.conclusion import conclude
from tenfold.workflows.data.checks import split_findings
from tenfold.workflows.data.leaks import find_leaks
from tenfold.workflows.data.roles import prepare, read_roles, read_test_rows
from tenfold.workflows.data.split import SplitRule, split_rows
from tenfold.workflows.explain.insights import gather_insights
from tenfold.workflows.provenance import changed_options, provenance
from tenfold.workflows.selection.candidate import Candidate
from tenfold.workflows.selection.objective import Objective
from tenfold.workflows.selection.plan import Plan
from tenfold.workflows.study import Study
from tenfold.workflows.verdict.failures import Display
from tenfold.workflows.verdict.subgroups import groupings
from tenfold.workflows.verdict.trial import choose_and_test


def fit(
    data: Any,
    target: str,
    *,
    task: str | None = None,
    metric: Any = None,
    positive: object = None,
    cost: str | Mapping[str, float] | None = None,
    models: str | Sequence[str | Candidate] = (),
    effort: str = "normal",
    prefer: str = "best",
    shareable: bool = False,
    split: str = "auto",
    group: str | Sequence[str] | None = None,
    time_column: str | None = None,
    weights: str | None = None,
    test: Any = None,
    test_size: float | None = None,
    folds: int | None = None,
    drop: str | Sequence[str] = (),
    include: str | Sequence[str] = (),
    only: str | Sequence[str] | None = None,
    copy: str | Sequence[str] = (),
    by: str | Sequence[str] = (),
    scheduler: str | None = None,
    seed: int = 0,
    jobs: int | None = None,
    progress: Progress | None = None,
    **reading: Any,
) -> Study:
    """Tune every family of models on a table, and test the winner on rows that it has not seen.

    Parameters
    ----------
    data, target
        A path, or a pandas or polars frame; and the name of the column to predict.
    task
        "classification" or "regression"; by default it follows from the target.
    metric
        The name of the metric to tune for, or any scikit-learn scorer.
    positive
        Of two classes, the one to detect.
    cost
        Of two classes, what each mistake costs, as {"miss": 500, "false_alarm": 50}. It sets the
        threshold.
    models
        The families to try, and any `Candidate` of your own; by default every family.
    effort
        "quick", "normal" or "thorough": the size of the grids and samples.
    prefer
        "best", or "simple" for the simplest model that ties with the best.
    shareable
        Keep every training row, and every row's target, out of the model and the report.
    split
        "auto" notices time order and repeated entities, and "random" does not look.
    group
        A column whose values stay on one side of every split. With several, such as
        ["center", "id"], rows are in one group if they agree in all.
    time_column
        A column by which the test rows are the latest.
    weights
        A column that says how much each row counts, in learning and in every score.
    test, test_size
        The test rows, as `data` is given; or the share to set aside. By default that is a quarter,
        and a small table has every row tested once.
    folds
        How many; by default 10 for a few rows, down to 2 for very many.
    drop, include, only
        Columns to leave out; to use although they look like identifiers; to use and no others.
    copy
        Columns that name the rows in the predictions and the report. No other input's cells are
        written.
    by
        Columns for whose levels, ranges or periods the test rows are scored apart. They need not
        be inputs.
    scheduler
        The address of a Dask cluster to search on.
    seed, jobs
        What every random choice follows from, and the number of threads, which changes nothing
        else.
    progress
        Hears of each stage and each finding.
    **reading
        Options for reading the file, as for `tenfold.read_table`.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> flowers = load_iris(as_frame=True).frame
    >>> study = fit(flowers, target="target", models=["knn", "bayes"])
    >>> study.test["accuracy"].low > study.test["accuracy"].baseline
    True
    """
    origin = provenance("fit", data, {"target": target, **changed_options(fit, locals())}, seed)
    plan, rule = Plan.of(models, effort, prefer, shareable), SplitRule(split, test_size, folds)
    log, options = FindingLog(progress or Progress()), ReadOptions.of(reading)

    with connect(scheduler) as executor, using_threads(jobs), _own_settings():
        log.progress.stage("Reading")
        named = {"time_column": time_column, "weights": weights}
        table, roles = read_roles(data, options, task, target, drop, include, group, named)
        dataset, uses = prepare(table, roles, seed, log, only=only)
        named_inputs = roles.included | find_only(table, only)
        copied = list(dict.fromkeys(map(table.find, as_names(copy))))
        given = None
        if test is not None:
            shown = [*copied, *as_names(by)]
            given = read_test_rows(test, dataset, roles, shown, options, log)
        time = None if roles.time_column in roles.dropped else dataset.time
        display = Display(copied, groupings((given or dataset).table, by, options), time, shareable)
        objective = Objective.choose(dataset, metric, positive, cost)

        log.progress.stage("Splitting and checking")
        compile_for(plan)
        rows = split_rows(dataset, given, rule, named_inputs)
        leaks = find_leaks(rows.train, named_inputs)
        if leaks.recodes:
            dataset = dataset.without(leaks.recodes)
            rows = split_rows(dataset, given, rule, named_inputs)
        display.check(rows.test if rows.test and given else rows.final)
        log.add([*split_findings(rows, objective.metric), *leaks.findings])

        trial = choose_and_test(rows, objective, plan, executor, log.progress)
        retested = None
        # The time and the groups that were noticed stay, so that the two scores compare.
        unsuspected = (dataset if given else rows.final).without(leaks.suspects)
        if leaks.suspects and unsuspected.columns:
            log.progress.stage("Starting again without the suspect columns")
            again = split_rows(unsuspected, given, rule, named_inputs)
            second = choose_and_test(again, objective, plan, executor, log.progress, keep=False)
            retested = second.assessment

        log.progress.stage("Explaining the winner")
        insights = gather_insights(trial.selection, rows, trial.tested, leaks.strengths)
        return conclude(trial, insights, leaks.suspects, retested, uses, display, log, origin)


@contextmanager
def _own_settings() -> Iterator[None]:
    """Keep the user's scikit-learn settings out, and the warnings of trial fits in."""
    settings = sklearn.config_context(transform_output="default", enable_metadata_routing=False)
    with settings, held_warnings(), np.errstate(all="ignore"):
        yield
