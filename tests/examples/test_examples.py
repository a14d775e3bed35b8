"""Each example runs in an empty folder, and its numbers bear out what its comments teach.

The scripts in `data` and `learn` run with the manual, under `make check-docs`.
"""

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


def test_from_scikit_learn(run):
    # scikit-learn's OpenMP threads spin for many seconds when other tests hold the cores.
    with threadpool_limits(1):
        numbers = run("from_scikit_learn", draws=False)
    assert numbers("scikit-learn")[1] == numbers("tenfold")[1] > 0.9


def test_daily_demand(run):
    numbers = run("daily_demand", draws=False)
    (promised, met), (flattering, shuffled) = numbers("later days"), numbers("shuffled days")
    assert met < 1.4 * promised
    assert shuffled > 1.5 * flattering
    assert numbers("of the next")[0] > 0.85
