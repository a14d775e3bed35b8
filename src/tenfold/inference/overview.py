"""What a notebook shows of a model."""

from collections.abc import Iterator

from tenfold.inference.encoder.layout import Layout
from tenfold.inference.formula import formula_of
from tenfold.inference.predictors import Predictor, Supervised
from tenfold.results.notebook import Section
from tenfold.runtime.wording import listed, quoted


def overview(predictor: Predictor, layout: Layout) -> Iterator[Section]:
    facts = f"It gives each row's {type(predictor).__name__.lower()}."
    if isinstance(predictor, Supervised):
        target = predictor.target
        facts = f"It predicts {quoted(target.name)} by {predictor.title}."
        if target.levels:
            facts += f"\nThe classes are {listed(target.levels, 10)}."
        if predictor.positive is not None and predictor.threshold is not None:
            label = quoted(target.levels[predictor.positive])
            facts += f"\nIt says {label} from a probability of {predictor.threshold:.3g} up."
    yield Section.of_text("A Tenfold model", facts)
    inputs = [[column.name, column.kind, listed(column.levels)] for column in layout.columns]
    yield Section("Inputs", inputs, ["Column", "Kind", "Levels"])
    if isinstance(predictor, Supervised) and (formula := formula_of(predictor, layout)):
        yield Section.of_text("Formula", repr(formula))
