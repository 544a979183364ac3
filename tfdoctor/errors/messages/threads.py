"""Messages from input threads that are shut down."""

from __future__ import annotations

from tfdoctor.errors.messages import Symptom

MESSAGES: tuple[tuple[Symptom, str], ...] = ()
