"""Messages about devices and clusters."""

from __future__ import annotations

from tfdoctor.errors.messages import Symptom

MESSAGES: tuple[tuple[Symptom, str], ...] = ()
