"""Each example runs in an empty folder, and its numbers bear out what its comments teach."""

import re
import runpy
import sys
from pathlib import Path

import matplotlib.pyplot as plt
import pytest
from threadpoolctl import threadpool_limits

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Return a function from a script to another, which gives the numbers on a printed line."""
    monkeypatch.chdir(tmp_path)
    plt.switch_backend("agg")

    def run_example(name, *arguments, draws=True):
        monkeypatch.setattr(sys, "argv", [name, *map(str, arguments)])
        runpy.run_path(str(EXAMPLES / f"{name}.py"), run_name="__main__")
        assert (tmp_path / f"{name}.png").exists() == draws
        lines = capsys.readouterr().out.splitlines()

        def numbers(phrase):
            line = next(line for line in lines if phrase in line)
            return [float(number) for number in re.findall(r"-?\d+\.\d+", line)]

        return numbers

    yield run_example
    plt.close("all")


def test_smoking_and_births(run):
    numbers = run("smoking_and_births")
    _, low, high = numbers("Alone")
    assert low > 2
    _, low, high = numbers("At the same age")
    assert low < 2 < high


def test_breast_cancer(run):
    numbers = run("breast_cancer_knn")
    raw, scaled = numbers("Accuracy with raw")
    on_training, on_others = numbers("With k = 1")
    assert raw < scaled
    assert on_training == 1 > on_others
    assert numbers("ten folds")[1] > 0.9


def test_sms_spam_without_the_corpus(run):
    numbers = run("sms_spam", draws=False)
    # Each word's (count + 1) / (total + 8 words), with totals of 9 in spam and 6 in ham.
    odds = (3 * 3 * 4) ** 2 * 1 / 17**7 / ((2 * 2 * 2) ** 2 * 2 / 14**7)
    assert numbers("alpha = 0") == [0]
    assert numbers("alpha = 1") == [round(odds / (1 + odds), 3)]


def test_sms_spam_with_the_corpus(run, data_dir):
    numbers = run("sms_spam", data_dir / "SMSSpamCollection")
    kappas = {name: numbers(name)[1] for name in ("Bayes, counts", "linear SVM", "tree")}
    assert min(kappas.values()) == kappas["tree"] > 0.7


def test_noisy_sine(run):
    numbers = run("noisy_sine")
    assert numbers("Least squares") == pytest.approx(numbers("steps downhill"), abs=2e-4)
    assert numbers("by cross-validation") < numbers("degree 20 ") < numbers("a line")
    assert numbers("lasso") < numbers("degree 20 ")
    assert numbers("outliers, trimmed")[0] < numbers("outliers, least squares")[0] / 2


def test_iris_and_digits(run):
    numbers = run("iris_and_digits")
    (raw_cm, raw_mixed), (scaled_cm, scaled_mixed) = numbers("raw"), numbers("scaled")
    assert raw_mixed < scaled_mixed == scaled_cm
    assert raw_mixed < raw_cm
    assert numbers("<- enough")[0] > 0.95
    assert Path("iris-explore/report.html").exists()


def test_from_scikit_learn(run):
    # scikit-learn's OpenMP threads spin for many seconds when other tests hold the cores.
    with threadpool_limits(1):
        numbers = run("from_scikit_learn", draws=False)
    assert numbers("scikit-learn")[1] == numbers("tenfold")[1] > 0.9


def test_call_list(run):
    numbers = run("call_list", draws=False)
    assert numbers("Call from") == pytest.approx([1 / 11], abs=0.03)


def test_daily_demand(run):
    numbers = run("daily_demand", draws=False)
    (promised, met), (flattering, shuffled) = numbers("later days"), numbers("shuffled days")
    assert met < 1.4 * promised
    assert shuffled > 1.5 * flattering
    assert numbers("of the next")[0] > 0.85
