"""What every workflow returns: numbers to inspect, a report to read, and a folder to save."""

import html
import json
import math
import os
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any

import numpy as np

from tenfold.results.finding import Finding
from tenfold.runtime.forks import require_polars
from tenfold.tables.writing import atomic_folder


def _plain_json(value: Any) -> Any:
    """Return JSON values, with None for a number that is not finite."""
    if value is None or type(value) in (str, int, bool):
        return value
    if isinstance(value, Finding):
        return {"code": value.code, "columns": list(value.columns), "message": value.saved_message}
    if is_dataclass(value):
        value = {own.name: getattr(value, own.name) for own in fields(value)}
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, dict):
        return {name: _plain_json(item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain_json(item) for item in value]
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    return value if isinstance(value, str | int | None) else repr(value)


class Outcome:
    def summary(self) -> dict[str, Any]:
        """Return what `summary.json` holds."""
        return _plain_json(self._summary())

    def _summary(self) -> dict[str, Any]:
        raise NotImplementedError

    def report(self) -> str:
        """Return the report as one HTML page."""
        raise NotImplementedError

    def save(self, path: str | os.PathLike[str], force: bool = False) -> Path:
        """Write the results to a folder, whole or not at all. `force` replaces earlier ones."""
        require_polars()
        with atomic_folder(Path(path), force) as folder:
            self._write(folder)
        return Path(path)

    def _write(self, folder: Path) -> None:
        summary = json.dumps(self.summary(), indent=2, ensure_ascii=False)
        (folder / "summary.json").write_text(summary + "\n", encoding="utf-8", newline="\n")
        (folder / "report.html").write_text(self.report(), encoding="utf-8", newline="\n")

    def _repr_html_(self) -> str:
        # A frame keeps the report's styles and the notebook's apart.
        return (
            f'<iframe srcdoc="{html.escape(self.report())}" sandbox="allow-scripts" '
            'title="Tenfold report" style="width:100%;height:720px;border:0"></iframe>'
        )


class Judgement(Outcome):
    """An outcome whose `result` has findings, and a verdict in sentences."""

    result: Any

    def __repr__(self) -> str:
        return self.verdict

    @property
    def verdict(self) -> str:
        return " ".join(self.result.verdict)

    @property
    def findings(self) -> list[Finding]:
        return self.result.findings
