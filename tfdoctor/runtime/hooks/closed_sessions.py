"""Keeps what a closed session ran, for a later one that lacks the weights which it trained."""

from __future__ import annotations

from typing import Any

from tfdoctor.runtime.graphs import weights
from tfdoctor.runtime.recording import events
from tfdoctor.runtime.recording.records import SessionRecord


def install() -> None:
    events.closing.subscribe(_closing)


def _closing(session: Any, record: SessionRecord) -> None:
    weights.remember_closed(record)
