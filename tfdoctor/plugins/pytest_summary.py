"""Lists the findings that failed no test. Under xdist, they come from the workers' reports."""

from __future__ import annotations

from typing import Any

import pytest

_MOST_TESTS = 5  # named above one finding


class Summary:
    def __init__(self) -> None:
        self._tests: dict[str, list[str]] = {}  # by the finding's text

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        for test, text in getattr(report, "tfdoctor_remarks", ()):
            self._tests.setdefault(text, []).append(test)

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        if self._tests:
            terminalreporter.section("tfdoctor", yellow=True)
        for text, tests in self._tests.items():
            for test in tests[:_MOST_TESTS]:
                terminalreporter.line(test, bold=True)
            if tests[_MOST_TESTS:]:
                terminalreporter.line(f"and {len(tests) - _MOST_TESTS} more")
            terminalreporter.line(f"{text}\n")
