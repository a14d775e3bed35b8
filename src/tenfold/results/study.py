"""What `fit` found: the split, the leaderboard, the winner and what it learned."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from tenfold.results.assessment import Assessment, Scenario
from tenfold.results.brief import Brief
from tenfold.results.columns import ColumnUse, Provenance
from tenfold.results.finding import Finding
from tenfold.results.notebook import Section, Shown


@dataclass(frozen=True)
class RowCounts:
    """`method` says in a sentence or two how rows were split. `by_class` gives each label's
    training and test rows. With `all_tested`, every row is both, in different folds."""

    read: int
    train: int
    test: int
    folds: int
    method: str
    by_class: dict[str, tuple[int, ...]] = field(default_factory=dict)
    all_tested: bool = False


@dataclass(frozen=True)
class Entry:
    """One family's best setting. A family that was skipped or failed has no score, and `note` says
    why. `tied` means that it is close to the top entry and cannot be told from it. One that was
    `dropped` early is scored by its gap to a finisher on the folds that both met."""

    model: str
    title: str
    params: dict[str, Any] = field(default_factory=dict)
    cv_score: float | None = None
    cv_std_error: float | None = None
    seconds: float = 0.0
    settings_tried: int = 0
    tied: bool = False
    note: str = ""
    dropped: bool = False

    @property
    def settings_text(self) -> str:
        """The settings on one line, or a blend's members with their weights."""
        if self.model == "blend":
            return ", ".join(f"{weight:.0%} {title}" for title, weight in self.params.items())
        return ", ".join(
            f"{name}={value:g}" if isinstance(value, float) else f"{name}={value}"
            for name, value in self.params.items()
        )


@dataclass(frozen=True)
class Importance:
    """How much worse the metric gets on held-out rows when `columns` are shuffled as one.

    They are `column` and any that are closely related to it, the most telling first. `std_error`
    and the 95% interval are over rows, so they tell a column from noise.
    """

    column: str
    loss: float
    std_error: float
    low: float
    high: float
    columns: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        if not self.columns:
            self.columns.append(self.column)

    @property
    def title(self) -> str:
        return related_title(self.columns)


def related_title(columns: Sequence[str]) -> str:
    """Name closely related columns in a few words.

    >>> related_title(["age", "experience"]), related_title(["a", "b", "c", "d"])
    ('age and experience', 'a and 3 related columns')
    """
    if len(columns) <= 2:
        return " and ".join(columns)
    return f"{columns[0]} and {len(columns) - 1:,} related columns"


@dataclass(frozen=True)
class Effect:
    """The model's mean answer as a column, or a `part` of a date, goes through `labels`.

    `answers` has them for the target, or as probabilities of some classes. `observed` has the
    means of the rows that really lie there, under the same keys. Levels have `shares` of the rows.
    Amounts lie at `points` (a date in seconds), after which may come a last label for missing
    values; their `shares` are of the bins between `edges`.

    The closely related columns in `moves_with` change along with the column. Those in `tied_to` go
    with it more loosely and are held still, so they can part `observed` from `answers`.
    """

    column: str
    labels: list[str]
    shares: list[float]
    points: list[float] = field(default_factory=list)
    edges: list[float] = field(default_factory=list)
    ticks: dict[float, str] = field(default_factory=dict)
    part: str = ""
    is_ordered: bool = True
    answers: dict[str, list[float]] = field(default_factory=dict)
    observed: dict[str, list[float]] = field(default_factory=dict)
    moves_with: list[str] = field(default_factory=list)
    tied_to: list[str] = field(default_factory=list)

    @property
    def columns(self) -> list[str]:
        return [self.column, *self.moves_with]

    @property
    def size(self) -> float:
        return max(max(answers) - min(answers) for answers in self.answers.values())


@dataclass(frozen=True)
class Curve:
    """Training and validation score along one setting, or the number of rows, and what it says."""

    title: str
    parameter: str
    values: list[float]
    train: list[float]
    validation: list[float]
    reading: str
    chosen: float | None = None


@dataclass(frozen=True)
class Coefficients:
    """The largest terms of the linear model that `title` names. Each row of `weights` belongs to
    one term, with one entry for each of `outcomes`. `note` says how to read them."""

    terms: list[str]
    outcomes: list[str]
    weights: list[list[float]]
    note: str
    title: str = "the linear model"


@dataclass(frozen=True, repr=False)
class Formula(Coefficients):
    """A model's own formula: each outcome is its intercept plus the terms times their weights.

    The terms are in the table's own units. `digits` of each weight are enough to compute with.
    """

    intercepts: list[float] = field(default_factory=list)
    digits: int = 6

    def lines(self, outcome: int = 0) -> list[str]:
        """Write one outcome's formula, a term on each line."""
        lines = [f"{self.outcomes[outcome]} = {self.intercepts[outcome]:.{self.digits}g}"]
        for term, weights in zip(self.terms, self.weights, strict=True):
            if weight := weights[outcome]:
                lines.append(
                    f"  {'+' if weight > 0 else '-'} {abs(weight):.{self.digits}g} * {term}"
                )
        return lines

    def __repr__(self) -> str:
        return "\n\n".join("\n".join(self.lines(at)) for at in range(len(self.outcomes)))


@dataclass(frozen=True, repr=False)
class Branch:
    """A node of a tree. A leaf has no `question`; otherwise `yes` and `no` answer it."""

    prediction: str
    rows: int
    share: float | None = None
    question: str | None = None
    yes: "Branch | None" = None
    no: "Branch | None" = None

    @property
    def depth(self) -> int:
        """The most questions on the way to a leaf."""
        return 1 + max(self.yes.depth, self.no.depth) if self.yes and self.no else 0

    def lines(self) -> list[str]:
        """Write the tree as nested conditions."""
        if self.yes is None or self.no is None:
            share = "" if self.share is None else f"{self.share:.0%} of "
            return [f"{self.prediction} ({share}{self.rows:,} row{'s' * (self.rows != 1)})"]
        yes, no = ([f"    {line}" for line in own.lines()] for own in (self.yes, self.no))
        return [f"if {self.question}:", *yes, "else:", *no]

    def __repr__(self) -> str:
        return "\n".join(self.lines())


@dataclass(frozen=True, repr=False)
class Insights(Shown):
    """What the winner relies on, and how it does with more rows or other settings.

    Attributes
    ----------
    related
        Each group of closely related columns, which importances, effects and reasons treat as one.
    formula
        The saved model's own, if it is linear or a polynomial.
    tree
        The saved model if `is_own_tree`, and otherwise a small tree that was grown to be read.
    words
        Each outcome's most telling words, strongest first, with their weights.
    curve_metric
        What the curves show, which is not the main metric where that needs a threshold.
    """

    importances: list[Importance] = field(default_factory=list)
    effects: list[Effect] = field(default_factory=list)
    coefficients: Coefficients | None = None
    tree: Branch | None = None
    words: dict[str, list[tuple[str, float]]] = field(default_factory=dict)
    setting_curves: list[Curve] = field(default_factory=list)
    learning_curve: Curve | None = None
    dispensable_columns: list[str] = field(default_factory=list)
    curve_metric: str | None = None
    related: list[list[str]] = field(default_factory=list)
    formula: Formula | None = None
    is_own_tree: bool = False

    def sections(self) -> Iterator[Section]:
        losses = [
            [own.title, f"{own.loss:.3g}", f"{own.low:.3g} to {own.high:.3g}"]
            for own in self.importances
        ]
        yield Section("Importances", losses, ["Columns", "Loss when shuffled", "95% interval"])
        yield Section("Related columns", [[", ".join(group)] for group in self.related])
        ranges = [row for effect in self.effects for row in _ranges(effect)]
        yield Section("Effects", ranges, ["Columns", "On", "Lowest", "Highest"])
        words = [[name, ", ".join(word for word, _ in own)] for name, own in self.words.items()]
        yield Section("Telling words", words, ["For", "Words"])
        if self.formula:
            yield Section.of_text("The model's formula", repr(self.formula))
        elif self.tree:
            title = "The model's rules" if self.is_own_tree else "A small tree, grown to be read"
            yield Section.of_text(title, repr(self.tree))


def _ranges(effect: Effect) -> Iterator[list[str]]:
    title = related_title(effect.columns) + (f", by {effect.part}" if effect.part else "")
    for outcome, answers in effect.answers.items():
        ranked = sorted(zip(answers, effect.labels, strict=True))
        ends = [f"{answer:.4g} at {label}" for answer, label in (ranked[0], ranked[-1])]
        yield [title, outcome, *ends]


@dataclass(frozen=True)
class FitResult:
    """`best` is the `model` of the chosen entry.

    If some columns may be leaks, `without_suspects` is the result of tuning again without them.
    """

    brief: Brief
    columns: list[ColumnUse]
    rows: RowCounts
    leaderboard: list[Entry]
    best: str
    assessment: Assessment
    insights: Insights
    findings: list[Finding]
    provenance: Provenance
    without_suspects: Assessment | None = None
    later: Scenario | None = None
    new_groups: Scenario | None = None
    holds_rows: bool = False

    @property
    def verdict(self) -> list[str]:
        return self.brief.sentences
