"""How a workflow tells its caller what it is doing."""

from collections.abc import Iterable

from tenfold.results.finding import Finding


class Progress:
    """Says nothing. The command line overrides these to draw on the terminal."""

    def stage(self, title: str, total: float | None = None) -> None:
        """Begin a step of `total` parts, or of unknown length."""

    def advance(self, n: float = 1) -> None:
        """Count finished parts of the current step. Any thread may call this."""

    def notice(self, finding: Finding) -> None:
        """Pass on a finding as soon as it is made."""


class FindingLog(Progress):
    """Keeps findings, and passes them on to any `progress` as they are made."""

    def __init__(self, progress: Progress | None = None) -> None:
        self.progress = progress or Progress()
        self.findings: list[Finding] = []

    def notice(self, finding: Finding) -> None:
        self.findings.append(finding)
        self.progress.notice(finding)

    def add(self, findings: Iterable[Finding]) -> None:
        for finding in findings:
            self.notice(finding)
