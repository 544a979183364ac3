"""The table of modelled library names, and the value that stands for any such name."""

from __future__ import annotations

import re
import sys
from collections.abc import Callable
from functools import cache
from typing import TypeVar

from tfdoctor.static.engine.calls import Call
from tfdoctor.static.engine.logic import FALSE, TRUE, Guard
from tfdoctor.static.engine.machine import Machine
from tfdoctor.static.engine.values import NONE, Const, Unknown, Value

Model = Callable[[Call], "Value | None"]
NamedModel = Callable[[Call, str], "Value | None"]
M = TypeVar("M", bound=Model)
N = TypeVar("N", bound=NamedModel)

MODELS: dict[str, Model] = {}
METHODS: dict[str, Callable[[Unknown, Call], Value | None]] = {}  # None leaves it unseen
FAMILIES: list[tuple[int, str, NamedModel]] = []
ATTRIBUTES: dict[str, Callable[[Machine], Value]] = {}
BASES: dict[str, Value] = {}  # what a name means as a base class
SPELLINGS: dict[str, Callable[[str], str]] = {}  # top-level module -> its canonical names

# Besides the standard library, these never touch a session that they aren't handed.
_DATA_LIBRARIES = {
    *("numpy", "scipy", "pandas", "sklearn", "skimage", "cv2", "PIL", "Image", "imageio", "h5py"),
    *("matplotlib", "pylab", "seaborn", "tqdm", "six", "absl", "yaml", "nltk", "librosa"),
    *("easydict", "progressbar", "termcolor", "IPython", "google", "gym", "joblib", "toml"),
    *("cPickle", "Queue", "StringIO", "cStringIO", "ConfigParser", "urllib2", "future", "past"),
    *("png", "soundfile", "lmdb", "lxml", "requests", "regex", "colorama", "tabulate", "psutil"),
    *("moviepy", "mpl_toolkits", "plotly", "networkx", "jieba", "spacy", "gensim", "sentencepiece"),
    *("simplejson", "ujson", "msgpack", "ruamel", "docopt", "dlib", "nibabel", "SimpleITK"),
    *("tensorflow", "tensorflow_core", "tf_slim", "gflags", "pytest", "click", "pycocotools"),
}


def model(*names: str) -> Callable[[M], M]:
    def register(function: M) -> M:
        MODELS.update(dict.fromkeys(names, function))
        return function

    return register


def family(pattern: str, rank: int = 0) -> Callable[[N], N]:
    """Model every canonical name that matches. Of several families, the lowest rank wins."""

    def register(function: N) -> N:
        FAMILIES.append((rank, pattern, function))
        FAMILIES.sort(key=lambda entry: entry[0])
        return function

    return register


@cache
def canonical(dotted: str) -> str:
    rename = SPELLINGS.get(dotted.partition(".")[0])
    return rename(dotted) if rename else dotted


@cache
def _find_model(name: str) -> Model | None:
    if name in MODELS:
        return MODELS[name]
    for _, pattern, function in FAMILIES:
        if _matcher(pattern)(name):
            return lambda call: function(call, name)
    return None


@cache
def _matcher(pattern: str) -> Callable[[str], object]:
    return re.compile(pattern).fullmatch


@cache
def _parts(dotted: str) -> tuple[str, bool, str]:
    root = dotted.partition(".")[0]
    is_data = root in sys.stdlib_module_names or root in _DATA_LIBRARIES
    return dotted.rpartition(".")[2], is_data, canonical(dotted)


class External(Unknown):
    """A name from a module that isn't the user's, or that can't be found."""

    def __init__(self, dotted: str) -> None:
        name, plain, self.canonical = _parts(dotted)
        super().__init__(name, plain)
        self.dotted = dotted

    @property
    def is_code(self) -> bool:
        return _find_model(self.canonical) is not None

    def attribute(self, m: Machine, name: str) -> Value:
        value = self.known.get(name)
        if value is None:
            inner = External(f"{self.dotted}.{name}")
            special = ATTRIBUTES.get(inner.canonical)
            value = self.known[name] = special(m) if special else inner
        return value if type(value) is External else m.narrow(value)

    def call(self, call: Call) -> Value:
        call.m.emit_call(self.canonical, call)
        found = _find_model(self.canonical)
        return (found(call) or NONE) if found else call.unseen(self)

    def truth(self, m: Machine) -> Guard:
        return TRUE if self.is_code else super().truth(m)

    def equals(self, m: Machine, other: Const) -> Guard:
        return FALSE if other == NONE and self.is_code else super().equals(m, other)

    def held(self) -> tuple[()]:
        return ()


def data(call: Call, name: str = "") -> Value:
    """A call that returns mere data, and might keep or call what it is given."""
    return call.unseen(Unknown(name))


def always(value: Value) -> Callable[[Machine], Value]:
    return lambda m: value
