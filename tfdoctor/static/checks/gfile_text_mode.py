"""What a text-mode GFile reads goes to code that takes bytes."""

from __future__ import annotations

import re
from collections.abc import Iterator

from tfdoctor.findings import Finding
from tfdoctor.findings.advice.files import gfile_text_mode
from tfdoctor.static.checks import Check, Proof
from tfdoctor.static.engine.calls import Call, Called, Site, leaves
from tfdoctor.static.engine.containers import Dict
from tfdoctor.static.engine.values import Value, text_of
from tfdoctor.static.selection.gfile_uses import BINARY_ENDINGS
from tfdoctor.static.tensorflow.gfiles import Contents, GFile, Read
from tfdoctor.static.tensorflow.sessions import Ran

_DECODERS = r"tf\.(image\.|io\.|audio\.)?decode_(image|jpeg|png|gif|bmp|wav|and_crop_jpeg)"
_TAKES_BYTES = (
    rf"{_DECODERS}|\.(Parse|Merge)?FromString|tf\.\w+\.FromString|tf\.train\.BytesList"
    r"|pickle\.(loads?|Unpickler)|numpy\.(load|frombuffer)|io\.BytesIO|struct\.unpack(_from)?"
    r"|gzip\.(GzipFile|open|decompress)|zipfile\.ZipFile|tarfile\.open|PIL\.Image\.open"
    r"|scipy\.(io\.(loadmat|wavfile\.read)|misc\.imread)|base64\.\w*b64encode|codecs\.StreamReader"
    r"|hashlib\.(md5|sha\d+)|bytes\.decode"
)


def _may_take_bytes(function: str) -> bool:
    return function == ".run" or bool(re.fullmatch(_TAKES_BYTES, function))


class GFileTextMode(Check):
    proof = Proof.QUICK

    def listen(self) -> None:
        self._decoded: set[Value] = set()  # tensors that an image decoder takes
        self._read_from: list[GFile] = []
        self._needed_as_bytes: dict[GFile, Site] = {}
        self.m.listen_for_calls(_may_take_bytes, self._called)
        self.m.listen(Read, self._read)
        self.m.listen(Ran, self._ran)

    def _called(self, event: Called) -> None:
        name, call = event
        if name == ".run":
            self._fed(call.get(1, "feed_dict"), call.site)
        else:
            if re.fullmatch(_DECODERS, name):
                self._decoded.update(leaves([call.get(0, "contents")]))
            self._given(call)

    def _given(self, call: Call) -> None:
        for value in call.values():
            self._consumed(value, call.site)

    def _read(self, event: Read) -> None:
        self._read_from.append(event.file)
        endings = event.file.path_endings(self.m)
        if endings and all(ending.lower().endswith(BINARY_ENDINGS) for ending in endings):
            self._consumed(event.file, event.site)

    def _ran(self, ran: Ran) -> None:
        self._fed(ran.feeds, ran.site)

    def _fed(self, feeds: Value, site: Site) -> None:
        for key, value in feeds.entries.items() if isinstance(feeds, Dict) else ():
            if key in self._decoded or re.match(r"(\w+/)*Decode\w+/contents", text_of(key) or ""):
                self._consumed(value, site)

    def _consumed(self, given: Value, site: Site) -> None:
        for value in leaves([self.m.narrow(given)]):
            file = value.file if isinstance(value, Contents) else value
            # Python 2 makes no difference between text and bytes.
            if (
                isinstance(file, GFile)
                and file.mode == "r"
                and not file.site.frame.source.is_python2
            ):
                self._needed_as_bytes.setdefault(file, site)

    def conclude(self, saw_the_end: bool) -> Iterator[Finding]:
        needed = self._needed_as_bytes
        for opening in dict.fromkeys(file.site.node for file in needed):
            from tfdoctor.static.repairs.gfile_modes import binary_mode

            self.require_whole_syntax()
            files = [file for file in (*needed, *self._read_from) if file.site.node == opening]
            finding = gfile_text_mode(files[0].site.location, needed[files[0]].location)
            is_only_binary = all(file in needed for file in files)
            repair = binary_mode(self.subject, files) if is_only_binary else None
            yield finding._replace(repair=repair)
