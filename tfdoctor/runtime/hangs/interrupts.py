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
        self.is_listening = False
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=self.stop)

    def listen(self) -> None:
        """Unless an event loop already does, as a process has only one such listener."""
        if threading.current_thread() is threading.main_thread() and not self.is_listening:
            # Python writes each signal's number here at once. No handler is replaced.
            other = signal.set_wakeup_fd(self._writer.fileno(), warn_on_full_buffer=False)
            self.is_listening = other == -1
            if not self.is_listening:
                signal.set_wakeup_fd(other)

    def stop(self) -> None:
        if self.is_listening:
            self.is_listening = False
            latest = signal.set_wakeup_fd(-1)
            if latest != self._writer.fileno():
                signal.set_wakeup_fd(latest)

    def count(self) -> int:
        """How many came since the last call."""
        with contextlib.suppress(OSError):
            return self._reader.recv(65536).count(signal.SIGINT)
        return 0
