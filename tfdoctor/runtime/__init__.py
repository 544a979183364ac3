"""Watches a running program and changes nothing that it computes.

`hooks` patch TensorFlow and only write `records`. The `monitor` hands those to `diagnoses` on an
error, on a stall seen by the `watchdog`, when a session closes, and at exit.
"""
