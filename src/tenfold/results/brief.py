"""The verdict on a model, for the person who decides whether to use it."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Bar:
    """The model's figure or a simple alternative's, as `text` and as a `size` to draw."""

    label: str
    text: str
    size: float
    is_rival: bool = False


@dataclass(frozen=True)
class Driver:
    """A column that the model relies on, with any related ones, and what the rows show of it."""

    title: str
    reading: str


@dataclass(frozen=True)
class Brief:
    """Sentences in the table's own words and units. Only `statistics` name metrics and options.

    `quality` says how good the model is, and `bars` draw the figure that `measure` names.
    `is_warning` says that the `doubt` is one of this run's own, which could change the decision.
    """

    quality: list[str]
    measure: str
    bars: list[Bar]
    action: str
    gain: str
    doubt: str
    statistics: list[str]
    drivers: list[Driver] = field(default_factory=list)
    is_warning: bool = False

    @property
    def paragraphs(self) -> dict[str, str]:
        """The plain sentences under their headings. A driver is only named."""
        paragraphs = {
            "How good it is": " ".join(self.quality),
            "What to do": self.action,
            "What that gains": self.gain,
        }
        if self.drivers:
            titles = ", then ".join(driver.title for driver in self.drivers)
            paragraphs["What drives it"] = f"The model relies most on {titles}."
        return paragraphs | {"The main doubt": self.doubt}

    @property
    def sentences(self) -> list[str]:
        return [*self.paragraphs.values(), *self.statistics]
