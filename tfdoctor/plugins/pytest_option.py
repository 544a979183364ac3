"""pytest's entry point. Every run of pytest loads it, so it imports nothing until asked."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    import pytest


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.getgroup("tfdoctor").addoption(
        "--tfdoctor",
        action="store_true",
        help="watch TensorFlow sessions, and fail each test that has an error-level finding",
    )


def pytest_configure(config: pytest.Config) -> None:
    if config.getoption("tfdoctor"):
        from tfdoctor.plugins.pytest_summary import Summary
        from tfdoctor.plugins.pytest_tests import WatchedTests

        config.pluginmanager.register(WatchedTests(), "tfdoctor-tests")
        config.pluginmanager.register(Summary(), "tfdoctor-summary")
