"""Memory held by a watched program over a million runs, one in a thousand of which fails."""

import contextlib
import gc
import resource
import sys

import tensorflow.compat.v1 as tf

import tfdoctor

tf.disable_v2_behavior()
one, unfed = tf.constant(1), tf.placeholder(tf.int32)
session = tfdoctor.watch(tf.Session(config=tf.ConfigProto(inter_op_parallelism_threads=-1)))
for step in range(1, 1_000_001):
    session.run(one)
    if step % 1000 == 0:
        with contextlib.suppress(tf.errors.InvalidArgumentError):
            session.run(unfed)
    if step % 100_000 == 0:
        gc.collect()
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        print(f"{step:>9} runs: {sys.getallocatedblocks()} blocks, peak {peak} KiB", flush=True)
