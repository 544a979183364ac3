"""Hears Ctrl-C while the main thread is inside TensorFlow, where Python runs no signal handler."""

from __future__ import annotations

import contextlib
import os
import signal
import socket
import threading


class Interrupts:
    def __init__(self) -> None:
        self._reader, self._writer = socket.socketpair()
        self._reader.setblocking(False)
        self._writer.setblocking(False)
        if threading.current_thread() is threading.main_thread():
            # Python writes each signal's number here at once. No handler is replaced.
            signal.set_wakeup_fd(self._writer.fileno(), warn_on_full_buffer=False)
            if hasattr(os, "register_at_fork"):
                os.register_at_fork(after_in_child=lambda: signal.set_wakeup_fd(-1))

    def count(self) -> int:
        """How many came since the last call."""
        with contextlib.suppress(OSError):
            return self._reader.recv(65536).count(signal.SIGINT)
        return 0
