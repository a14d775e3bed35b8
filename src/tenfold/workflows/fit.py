"""From a table and a target to a tuned model and a verdict."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

import numpy as np
import sklearn

from tenfold.results.progress import FindingLog, Progress
from tenfold.runtime.threads import using_threads
from tenfold.runtime.warning_log import held_warnings
from tenfold.search.executors import connect
from tenfold.tables.names import as_names
from tenfold.tables.options import ReadOptions
from tenfold.workflows.compiling import compile_for
from tenfold.workflows.conclusion import conclude
from tenfold.workflows.data.checks import split_findings
from tenfold.workflows.data.embedding import embedded
from tenfold.workflows.data.leaks import find_leaks, without_recodes
from tenfold.workflows.data.preparing import prepare, read_test_rows
from tenfold.workflows.data.roles import Names, Roles, read_with_roles
from tenfold.workflows.data.split import SplitRule, split_rows
from tenfold.workflows.explain.insights import gather_insights
from tenfold.workflows.history.keeping import with_history
from tenfold.workflows.provenance import changed_options, provenance
from tenfold.workflows.selection.candidate import Candidate
from tenfold.workflows.selection.objective import Objective
from tenfold.workflows.selection.plan import Contest, Plan
from tenfold.workflows.study import Study
from tenfold.workflows.verdict.failures import Display
from tenfold.workflows.verdict.judging import judge
from tenfold.workflows.verdict.trial import choose_and_test, for_all_entities, retest_without


def fit(
    data: object,
    target: str,
    *,
    task: str | None = None,
    metric: str | Callable[..., float] | None = None,
    positive: object = None,
    cost: str | Mapping[str, float] | None = None,
    models: str | Sequence[str | Candidate] = (),
    effort: str = "normal",
    prefer: str = "best",
    shareable: bool = False,
    embed: bool = False,
    encoder: str | os.PathLike[str] | None = None,
    split: str = "auto",
    group: Names = None,
    time_column: str | None = None,
    weights: str | None = None,
    test: object = None,
    test_size: float | None = None,
    folds: int | None = None,
    drop: Names = (),
    include: Names = (),
    only: Names = None,
    copy: Names = (),
    by: Names = (),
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
    embed
        Also learn from sentence embeddings of the text columns. It needs `tenfold[text]`, and
        downloads the encoder the first time.
    encoder
        Another encoder with ONNX weights, by its name on the Hugging Face hub or its folder. It
        implies `embed`.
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
        The test rows, as `data` is given; or the share to set aside. By default every row is tested
        once, or a quarter of over 20,000 rows or of a series, and less of a very large table.
    folds
        How many; by default 10 for a few rows, down to one set of validation rows for very many.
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
    embed = bool(embed or encoder)
    asked = {"target": target, **changed_options(fit, locals())}
    origin = provenance("fit", data, asked, seed)
    roles = Roles.of(
        target, time_column, weights, group=group, drop=drop, include=include, only=only, copy=copy
    )
    options = ReadOptions.of(reading)
    rule = SplitRule(split, test_size, folds)
    plan = Plan.of(models, effort, prefer, hides_rows=shareable)
    log = FindingLog(progress or Progress())

    with connect(scheduler) as executor, using_threads(jobs), _own_settings(), ExitStack() as held:
        log.progress.stage("Reading")
        table, roles = read_with_roles(data, roles, options, task)
        dataset = without_recodes(prepare(table, roles, seed, log), log)
        if embed:
            plan.check_embeddings_are_used()
            dataset = held.enter_context(embedded(dataset, encoder, log))
        given = None if test is None else read_test_rows(test, dataset, as_names(by), options, log)
        display = Display.of(given or dataset, by, options, shows_rows=not shareable)
        objective = Objective.choose(dataset, metric, positive, cost)

        log.progress.stage("Splitting and checking")
        compile_for(plan)
        rows = split_rows(dataset, given, rule)
        display.check(rows.test if rows.test and given else rows.final)
        leaks = find_leaks(rows.train)
        log.add([*split_findings(rows, objective.metric), *leaks.findings])

        contest = Contest(objective, plan, executor, log.progress)
        trial = for_all_entities(choose_and_test(rows, contest), contest)
        retest = retest_without(leaks.suspects, rows, contest)

        log.progress.stage("Explaining the winner")
        insights = gather_insights(trial, leaks.strengths)
        verdict = judge(trial, retest, insights, display, log.findings)
        study = conclude(trial, verdict, insights, log, origin)
        return with_history(study, rows.final, data, asked)


@contextmanager
def _own_settings() -> Iterator[None]:
    """Keep the user's scikit-learn settings out, and the warnings of trial fits in."""
    settings = sklearn.config_context(transform_output="default", enable_metadata_routing=False)
    with settings, held_warnings(), np.errstate(all="ignore"):
        yield
