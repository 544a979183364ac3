"""Gives every spelling of a TensorFlow name one canonical form, such as `tf.train.batch`."""

from __future__ import annotations

import re
from functools import cache

from tfdoctor.static.library.registry import SPELLINGS

# Applied in order, each to the result of the one before.
_REWRITES = [
    (r"^tensorflow(_core)?(\._api\.v\d)?", "tf"),
    (r"^tf_slim", "tf.contrib.slim"),
    (r"\.compat\.v[12]", ""),
    (r"^tf\.(python\.platform\.|app\.)?flags\b", "flags"),
    (r"^tf\.(python\.platform\.)?app\.run", "app.run"),
    (r"^tf\.(python\.platform\.gfile|python\.lib\.io\.file_io|io\.gfile)\b", "tf.gfile"),
    (r"^tf\.python\.platform\.(tf_)?", "tf."),
    (r"^tf\.python\.framework\.test_util\.TensorFlowTestCase", "tf.test.TestCase"),
    (r"^tf\.python\.training\.\w+\.", "tf.train."),
    (r"^tf\.python\.ops\.metrics(_impl)?\.", "tf.metrics."),
    (r"^tf\.python\.ops\.lookup_ops\.(?!tables_init|initialize_all)", "tf.lookup."),
    (r"^tf\.python\.data\.ops\.\w+\.", "tf.data."),
    (r"^tf\.(python\.(data\.)?util|contrib\.framework)\.nest\.", "tf.nest."),
    (r"^tf\.python\.(summary|layers)\.\w+\.", r"tf.\1."),
    (r"^tf\.python\.(ops|framework|client|util)\.\w+\.", "tf."),
    (r"^tf\.python\.", "tf."),
    (r"^tf\.train\.queue_runner\.", "tf.train."),
    (r"^tf\.queue\.", "tf."),
    (r"^tf\.io\.match_filenames_once", "tf.train.match_filenames_once"),
    (r"^tf\.contrib\.(lookup|data|keras|rnn)\b", r"tf.\1"),
    (r"^tf\.contrib\.(slim\.)?(\w+\.)*?(?=streaming_)", "tf.metrics."),
    (r"^tf\.contrib\.(slim\.)?(\w+\.)*?(losses|nets)\.", r"tf.\3."),
    (r"^tf\.contrib\.(slim|layers|framework|training)\.(\w+\.)*", "tf.slim."),
]


def _canonical(name: str) -> str:
    for pattern, replacement in _REWRITES:
        if _first_words(pattern) in name:  # most patterns then needn't even be compiled
            name = re.sub(pattern, replacement, name)
    return name


@cache
def _first_words(pattern: str) -> str:
    return re.split(r"[(]|\\\w|\[", pattern)[0].lstrip("^").replace("\\", "")


SPELLINGS.update(dict.fromkeys(("tensorflow", "tensorflow_core", "tf_slim"), _canonical))
