"""Watches a running program and changes nothing that it computes.

`entries` install the `hooks`, which patch TensorFlow and only write to `recording`. The monitor in
`reporting` hands the records to `diagnoses` on an error, on a stall that `hangs` has seen, when a
session closes, and at exit.
"""
