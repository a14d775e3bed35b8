"""Putting the plain verdict together."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

from tenfold.results.assessment import Assessment
from tenfold.results.brief import Brief
from tenfold.results.finding import Finding
from tenfold.results.study import Importance
from tenfold.runtime.wording import listed, quoted
from tenfold.workflows.data.dataset import Dataset
from tenfold.workflows.verdict.brief.advice import advise
from tenfold.workflows.verdict.brief.comparison import Yardstick, choose_yardstick
from tenfold.workflows.verdict.brief.doubts import doubts, usual_doubt
from tenfold.workflows.verdict.brief.drivers import TellingWords, describe_drivers
from tenfold.workflows.verdict.brief.quality import compare
from tenfold.workflows.verdict.brief.terms import Terms
from tenfold.workflows.verdict.evidence import growth_needed
from tenfold.workflows.verdict.scenarios import Scenarios
from tenfold.workflows.verdict.trial import Retest

# An interval from a handful of rows is too rough to say that a few more would do.
_FEWEST_WANTED = 30


@dataclass(frozen=True)
class Grounds:
    """What a brief is written from.

    Attributes
    ----------
    dataset
        All the table's rows, of which the assessment may have scored only some.
    caveat
        A doubt that applies whatever the rows show.
    new_groups
        The columns of which the scored rows had values that were new to the model.
    """

    assessment: Assessment
    dataset: Dataset
    findings: Sequence[Finding]
    importances: Sequence[Importance]
    caveat: str = ""
    words: TellingWords = field(default_factory=dict)
    retest: Retest = field(default_factory=lambda: Retest([]))
    scenarios: Scenarios = field(default_factory=Scenarios)
    new_groups: Sequence[str] = ()


def write_brief(grounds: Grounds, statistics: list[str]) -> Brief:
    assessment = grounds.assessment
    terms = Terms.of(grounds.dataset)
    yardstick = choose_yardstick(assessment)
    quality = compare(assessment, grounds.scenarios, grounds.new_groups, yardstick, terms)
    own_doubts = [*quality.doubts, *doubts(assessment, terms, grounds.findings)]
    drivers = []
    if assessment.is_usable:
        action, gain = advise(assessment, terms)
        drivers = describe_drivers(
            grounds.importances, grounds.words, grounds.dataset, assessment, terms
        )
        if suspects := grounds.retest.suspects:
            own_doubts.insert(0, _leak(grounds.retest, terms, yardstick))
            action = f"First make sure that you will know {listed(suspects, 3)} in time. {action}"
    else:
        action, gain, last_doubt = _unproven(grounds, terms)
        # Other doubts may explain why a model failed, but say nothing about repeating.
        own_doubts = [last_doubt] if assessment.repeating else [*own_doubts, last_doubt]
    doubt = " ".join([*own_doubts[:1], grounds.caveat]).strip()
    # No figure means much if the model has seen the rows, so that is said before any.
    seen = [finding.message for finding in grounds.findings if finding.code == "training_rows"]
    return Brief(
        quality=[*seen, *quality.sentences],
        measure=quality.measure,
        bars=quality.bars,
        action=action,
        gain=gain,
        doubt=doubt or usual_doubt(assessment, terms),
        statistics=statistics,
        drivers=drivers,
        is_warning=bool(own_doubts),
    )


def _unproven(grounds: Grounds, terms: Terms) -> tuple[str, str, str]:
    """Return the action, the gain and the doubt for a model that did not beat the baseline."""
    if (repeating := grounds.assessment.repeating) and repeating.wins:
        return (
            f"Do not use this model. Repeat {repeating.title}, or forecast {terms.name} from its "
            "own past.",
            "That does better than this model, and needs none of its inputs.",
            "Repeating needs the latest outcomes. The further ahead you look, the worse it does.",
        )
    if (known := grounds.scenarios.known_groups) and known.assessment.is_usable:
        name = quoted(known.column)
        return (
            f"Use the model only where it knows the {name}. For a new one, do not rely on it.",
            f"For a known {name}, it gives what the earlier {terms.rows} of that one showed.",
            f"These rows do not show that it can tell anything about a new {name}.",
        )
    truth = grounds.assessment.truth
    if truth.min() == truth.max():
        return (
            f"Test the model on {terms.rows} whose {terms.name} differs.",
            "That would show whether the model is worth using.",
            f"All of these have the same {terms.name}, which no model can beat.",
        )
    growth = growth_needed(grounds.assessment)
    if growth is None:
        return (
            f"Do not rely on this model. Look for columns that say more about {terms.name}.",
            "Using the model would gain nothing that these rows can show.",
            f"A slight pattern could still show in many more {terms.rows}.",
        )
    needed = max(growth * len(grounds.dataset), _FEWEST_WANTED)
    step = 10 ** math.floor(math.log10(needed))
    wanted = terms.count(math.ceil(needed / step) * step)
    return (
        f"Do not rely on the model yet. Collect more: about {wanted} like these would do, where "
        f"there are {len(grounds.dataset):,} now.",
        "That would show whether the model is worth using.",
        f"With so few {terms.rows}, a good result and a bad one can both be luck.",
    )


def _leak(retest: Retest, terms: Terms, yardstick: Yardstick) -> str:
    is_one = len(retest.suspects) == 1
    doubt = (
        f"{listed(retest.suspects, 3)} {'gives' if is_one else 'give'} away {terms.name}. If that "
        "is known only afterwards, these figures are too good to be true."
    )
    if (honest := retest.assessment) is None:
        return doubt
    without = f"Without {'it' if is_one else 'them'}"
    if not honest.is_usable:
        return f"{doubt} {without}, the model cannot be shown to beat a simple guess."
    return f"{doubt} {without}, {yardstick(honest, terms)}."
