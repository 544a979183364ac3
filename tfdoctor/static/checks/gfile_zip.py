"""A GFile is handed to `zipfile`, or to NumPy for an `.npz`."""

from __future__ import annotations

from tfdoctor.findings.advice.files import gfile_zip
from tfdoctor.source.lowering import text
from tfdoctor.static.checks import Check, Proof
from tfdoctor.static.engine.calls import Call, Called
from tfdoctor.static.engine.values import Const, Value, text_of
from tfdoctor.static.places import reached_from
from tfdoctor.static.tensorflow.gfiles import ArchiveUsed, GFile

# Whether each writes. None where its `mode` decides.
_CONSUMERS = {
    "zipfile.ZipFile": None,
    "zipfile.PyZipFile": None,
    "zipfile.is_zipfile": False,
    "numpy.savez": True,
    "numpy.savez_compressed": True,
    "scipy.sparse.save_npz": True,
    "scipy.sparse.load_npz": False,
}


def _takes_a_file(function: str) -> bool:
    return function in _CONSUMERS or function == "numpy.load"


class GFileZip(Check):
    proof = Proof.QUICK

    def listen(self) -> None:
        self.m.listen_for_calls(_takes_a_file, self._called)
        self.m.listen(ArchiveUsed, self._archive_used)

    def _called(self, event: Called) -> None:
        name, call = event
        if name in _CONSUMERS:
            for file in self._gfiles(call):
                writes = _CONSUMERS[name]
                if writes is None:
                    mode = text_of(call.get(1, "mode", default=Const("r")))
                    writes = (mode or file.mode or "r")[:1] != "r"
                self._report(call, file, writes)
        else:
            for file in self._gfiles(call):
                if any(ending.endswith(".npz") for ending in file.path_endings(self.m)):
                    self._report(call, file, False)

    def _archive_used(self, event: ArchiveUsed) -> None:
        for file in self._gfiles(event.load):
            if not any(ending.endswith(".npy") for ending in file.path_endings(self.m)):
                self._report(event.load, file, False)

    def _gfiles(self, call: Call) -> list[GFile]:
        return [value for value in self._given(call) if isinstance(value, GFile)]

    def _given(self, call: Call) -> list[Value]:
        return [value for _, value in self.m.options(call.get(0, "file", "filename"))]

    def _report(self, call: Call, file: GFile, writes: bool) -> None:
        from tfdoctor.static.repairs import archives

        self.require_whole_syntax()
        is_only_gfile = len(self._gfiles(call)) == len(self._given(call))
        plan = archives.plan(call.site, file, writes=writes, is_only_gfile=is_only_gfile)
        callee = call.site.node.child_by_field_name("function") or call.site.node
        self.findings.append(
            gfile_zip(
                text(callee),
                call.site.location,
                file.site.location,
                writing=writes,
                path=text_of(file.path),
                gfile=file.module,
                remedy=plan.remedy if plan else None,
                evidence=reached_from(self.m, call.site),
            )._replace(repair=plan.repair if plan else None)
        )
