"""The plain verdict, checked against counts made from the predictions and the table."""

import re

import numpy as np
import polars as pl
import pytest

import tenfold
from tenfold.metrics.table import METRICS
from tenfold.runtime.wording import share
from tests.report.test_pages import words
from tests.workflows.tables import amounts, classes

JARGON = [metric.title for metric in METRICS.values()] + ["AUC", "threshold", "--[a-z]", r"\w="]
COSTS = {"miss": 500, "false_alarm": 50}


def fit(frame, **options):
    return tenfold.fit(frame, "y", models=["linear"], effort="quick", **options)


def first_screen(outcome):
    """Return the words above the statistics, which must be plain and also be in the verdict."""
    text = words(outcome.report().partition('<section id="statistics"')[0])
    assert not re.findall("|".join([*JARGON, r"\bnan\b", r"\binf\b"]), text, re.IGNORECASE)
    brief = outcome.result.brief
    for sentence in (*brief.quality, brief.action, brief.gain, brief.doubt):
        assert sentence in text
        assert sentence in outcome.verdict
    assert str(outcome.test[outcome.result.assessment.metric]) in outcome.verdict
    return text


def scored(study):
    return study.predictions.filter(pl.col("row").is_in(study.assessment.row_numbers))


def test_a_good_model_of_two_classes_is_told_by_its_right_answers():
    study = fit(classes(400, noise=0.2, cut=0.3))
    rows = scored(study)
    right = (rows["actual"] == rows["prediction"]).mean()
    commonest, count = rows["actual"].value_counts(sort=True).row(0)
    assert (
        f"gets 'y' right {right:.0%} of the time, against {count / len(rows):.0%} for always "
        f"answering '{commonest}'"
    ) in first_screen(study)
    assert sorted(driver.title for driver in study.result.brief.drivers[:2]) == ["a", "b"]


def test_a_model_that_leaves_most_mistakes_is_told_by_its_flags():
    study = fit(classes(2000, noise=1.5, cut=1.5))
    rows = scored(study)
    flagged = rows.filter(prediction="yes")
    text = first_screen(study)
    assert f"'y' is 'yes' for {(flagged['actual'] == 'yes').mean():.0%} of those that" in text
    assert f"That flags {share(len(flagged) / len(rows))} of rows" in text


def test_a_rare_class_is_ranked():
    study = fit(classes(6000, noise=2, cut=4.8))
    top, held = re.search(r"The top (\d+)% hold (\d+)%", first_screen(study)).groups()
    is_case = scored(study).sort("probability_yes", descending=True)["actual"] == "yes"
    n_top = len(is_case) * int(top) // 100
    assert int(held) == pytest.approx(100 * is_case[:n_top].sum() / is_case.sum(), abs=3)


@pytest.mark.parametrize("run", ["fit", "evaluate"])
def test_costs_give_a_rule_and_a_saving_for_each_customer(run):
    def customers(seed):
        names = [f"C{seed}-{number}" for number in range(800)]
        return classes(800, cut=1.5, seed=seed).with_columns(customerID=pl.Series(names))

    outcome = fit(customers(0), cost=COSTS)
    rows = scored(outcome)
    if run == "evaluate":
        outcome = tenfold.evaluate(outcome, customers(1))
        rows = outcome.predictions
    is_case = rows["actual"] == "yes"
    is_flagged = rows["prediction"] == "yes"
    ours = 500 * (is_case & ~is_flagged).mean() + 50 * (is_flagged & ~is_case).mean()
    text = first_screen(outcome)
    assert "Flag a customer at a risk of 9.1% or more" in text
    assert f"Errors then cost {ours:.3g} per customer" in text
    saving = re.search(r"saves about ([\d,]+) per 1,000 customers\.", text)[1].replace(",", "")
    assert int(saving) == pytest.approx(1000 * (50 * (~is_case).mean() - ours), rel=0.05)
    assert "'y' is 'yes' for" in outcome.result.brief.drivers[0].reading


def test_costs_that_no_model_can_lower_advise_the_simple_rule():
    study = fit(classes(400, noise=3), cost={"miss": 1e6, "false_alarm": 1})
    assert "Flag every row" in first_screen(study)


def test_an_identifier_that_repeats_does_not_name_the_rows():
    frame = classes(300).with_columns(customer_id=pl.format("C{}", pl.int_range(300) // 3))
    assert "customers" not in first_screen(fit(frame, group="customer_id"))


@pytest.mark.parametrize(
    ("noise_size", "action"),
    [(0.02, "Use the model's answer"), (0.6, "Accept the model's"), (3, "as a suggestion")],
)
def test_answers_of_many_classes_are_trusted_as_far_as_they_deserve(noise_size, action):
    frame = amounts(900)
    blurred = frame["a"] + np.random.default_rng(5).normal(0, noise_size, 900)
    study = fit(frame.with_columns(y=np.array(["p", "q", "r"])[np.digitize(blurred, [-0.5, 0.5])]))
    assert action in first_screen(study)


@pytest.mark.parametrize(
    ("written", "error"),
    [
        ("${:.2f}", r"\$(\d\.\d0)"),
        ("{:.2f} kg", r"([\d.]+) kg"),
        ("{:.2f}%", r"([\d.]+) percentage"),
    ],
)
def test_errors_are_in_the_targets_own_units(written, error):
    frame = amounts(400)
    y = 50 + 8 * frame["a"] + np.random.default_rng(5).normal(0, 3, 400)
    study = fit(frame.with_columns(y=pl.Series(map(written.format, y))))
    rows = scored(study)
    expected = (rows["actual"] - rows["prediction"]).abs().mean() * (100 if "%" in written else 1)
    said = re.search(f"is off by {error}", first_screen(study))[1]
    assert float(said) == pytest.approx(expected, abs=0.051)


def test_a_total_that_is_mostly_zeros_is_ranked():
    rng = np.random.default_rng(5)
    frame = amounts(3000)
    claims = rng.poisson(np.exp(frame["a"] * 0.7 - 2)) * rng.uniform(50, 150, 3000)
    study = fit(frame.with_columns(y=claims))
    assert study.test["mae"].value > study.test["mae"].baseline
    assert "to add up totals" in first_screen(study)


def test_a_driver_quotes_the_tables_own_means_and_names_no_small_level():
    rng = np.random.default_rng(5)
    plan = np.array(["Zanzibar"] * 4 + ["basic", "plus", "gold"] * 132)
    y = rng.normal(100 + 30 * (plan == "gold") + 10 * (plan == "plus") + 90 * (plan == "Zanzibar"))
    study = fit(amounts(400).with_columns(plan=plan, y=y))
    first_screen(study)
    high, low = re.match(
        r"'y' averages ([\d.]+) where 'plan' is 'gold', and ([\d.]+) where it is 'basic'\.",
        study.result.brief.drivers[0].reading,
    ).groups()
    assert (float(high), float(low)) == pytest.approx((130, 100), abs=0.5)


def test_a_leak_is_the_main_doubt_and_the_figure_without_it_is_given():
    frame = classes(400)
    dose = (frame["y"] == "yes").to_numpy() * 5 + np.random.default_rng(5).random(400)
    study = fit(frame.with_columns(dose=dose + 5 * (np.arange(400) < 3)))
    honest = study.result.without_suspects.scores["accuracy"].value
    assert "First make sure that you will know 'dose'" in first_screen(study)
    assert f"Without it, the model gets 'y' right {honest:.0%}" in study.result.brief.doubt


def test_noise_is_given_no_use_and_no_drivers():
    study = fit(classes(600).drop("a", "b"))
    assert "Do not rely on this model" in first_screen(study)
    assert not study.result.brief.drivers
    assert not re.search("Routing|Choosing a threshold|What it is worth", study.report())


def test_too_few_rows_are_told_how_many_would_do_and_that_many_do():
    def rare(n_rows):
        frame = classes(4 * n_rows, cut=2.4)
        return pl.concat([frame.filter(y="no")[:n_rows], frame.filter(y="yes")[: n_rows // 50]])

    text = first_screen(fit(rare(150)))
    assert "too few rows to tell" in text
    wanted = int(re.search(r"about ([\d,]+) rows like these", text)[1].replace(",", ""))
    assert wanted < 5000
    assert fit(rare(wanted)).assessment.beats_baseline


def test_known_and_new_entities_each_get_a_figure():
    rng = np.random.default_rng(5)
    firms = rng.integers(30, size=600)
    y = amounts(600)["y"] + 10 * rng.normal(size=30)[firms]
    frame = amounts(600).with_columns(firm=pl.Series([f"shop {n}x" for n in firms]), y=y)
    study = fit(frame)
    known, new = re.search(
        r"with a known 'firm', .* off by ([\d.]+) .* For a new 'firm', .* off by ([\d.]+)",
        first_screen(study),
    ).groups()
    assert float(known) == pytest.approx(study.test["mae"].value, rel=0.06)
    expected = study.result.new_groups.assessment.scores["mae"].value
    assert float(new) == pytest.approx(expected, rel=0.06)
    assert "For a new 'firm'" in study.result.brief.doubt
    for outcome in (study, tenfold.evaluate(study, frame)):
        assert outcome.result.brief.drivers[0].title == "firm"
        assert "shop" not in first_screen(outcome)


def test_repeating_the_last_value_is_said_first_if_it_wins():
    y = 500 + 5 * np.random.default_rng(5).normal(size=400).cumsum()
    days = np.datetime64("2023-01-02") + np.arange(400)
    study = fit(amounts(400).with_columns(day=days, y=y), time_column="day")
    assert study.verdict.startswith("To predict 'y', repeating the last value does better")
    said = re.search(r"against ([\d.]+) for repeating the last value", first_screen(study))[1]
    assert float(said) == pytest.approx(np.abs(np.diff(y))[-100:].mean(), rel=0.06)
    assert "best constant guess." not in study.verdict
