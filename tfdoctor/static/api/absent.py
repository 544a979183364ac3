"""Every use of a name that the target lacks, with what a repair needs to know."""

from __future__ import annotations

import re
from typing import NamedTuple

from tree_sitter import Node

from tfdoctor.findings.advice.versions import Imports, Missing
from tfdoctor.source.file import SourceFile
from tfdoctor.source.lowering import text
from tfdoctor.source.syntax import fact
from tfdoctor.static.api.guards import Guards
from tfdoctor.static.api.importers import Importers
from tfdoctor.static.api.references import Binding, Reference, References
from tfdoctor.static.subject import Subject
from tfdoctor.versions.names import V1, is_eager_code, is_only_in_2, missing_from, split_root

_PATCHES_BLINDLY = re.compile(rb"setattr\(tf\b|tf\.__dict__|sys\.modules\[.(tensorflow|tf).*\] *=")


class Occurrence(NamedTuple):
    missing: Missing  # its `rename` is the full name that can stand in for `node`, if there is one
    node: Node  # `tf.train.Saver` in `tf.train.Saver.save`, or the name in an import
    reference: Reference

    @property
    def written(self) -> str:
        return self.reference.names[-1] if self.reference.is_import else text(self.node)


def _is_glorot(missing: Missing, node: Node) -> bool:
    """Unless it is asked for a normal distribution, Xavier's needs no other package."""
    if not missing.name.startswith("contrib.layers.xavier_initializer") or not node.parent:
        return False
    return bool(re.fullmatch(r"\(((seed|dtype) *= *[\w.]+,? *)*\)", text(node.parent.children[-1])))


@fact
def _patches_blindly(source: SourceFile) -> bool:
    return bool(_PATCHES_BLINDLY.search(source.usual.text))


@fact
def _patched_names(source: SourceFile) -> set[str]:
    """Each with a dot after it."""
    assigned = re.findall(rb"\n[ \t]*tf\w*\.([\w.]+) *=(?!=)", source.usual.text)
    return {f"{split_root('tf.' + name.decode())[1]}." for name in assigned}


class AbsentNames:
    def __init__(self, subject: Subject) -> None:
        self._subject = subject
        self.references = References(subject.source, subject.spelled)
        self.occurrences = self._find()

    @property
    def is_eager_code(self) -> bool:
        return is_eager_code(self._subject.source.usual.text.decode())

    def imports(self, binding: Binding) -> Imports:
        """As seen from a name that comes through this binding."""
        root = binding if not split_root(binding.meaning)[1] else self.references.root_import()
        if root is None:
            return Imports(can_switch=False)
        can_switch = (
            root is binding
            and root.alias != "tensorflow"
            and root.meaning != V1
            and not self.is_eager_code
            and not any(map(is_only_in_2, self._subject.spelled.names()))
        )
        location = self._subject.source.locate(root.node)
        return Imports(root.alias, root.meaning == V1, location, can_switch)

    def _find(self) -> list[Occurrence]:
        subject = self._subject
        nearby = subject.nearby
        if any(map(_patches_blindly, nearby)):
            return []
        patched = tuple(prefix for each in nearby for prefix in _patched_names(each))
        guards, rebound = Guards(subject.source, nearby[1:]), self._rebound_by_stars()
        importers = Importers(subject.source, subject.imports)
        found = []
        for reference in self.references.to(lambda name: missing_from(subject.target, name)):
            missing = missing_from(subject.target, reference.names[-1])
            name, binding = split_root(reference.names[-1])[1], reference.binding
            if not missing or f"{name}.".startswith(patched) or binding.alias in rebound:
                continue
            node = reference.node_without(name.count(".") - missing.name.count("."))
            if node is None or guards.cover(node, is_import=reference.is_import):
                continue
            # The alias of an optional module is used only if that was there.
            is_optional = split_root(binding.meaning)[1] and guards.cover(
                binding.node, is_import=binding.node.type != "assignment"
            )
            if reference.is_import and missing.rename:
                missing = missing._replace(rename=missing.rename + name[len(missing.name) :])
            if _is_glorot(missing, node):
                missing = missing._replace(rename=f"{V1}.glorot_uniform_initializer")
            if not is_optional and not importers.cover(node, is_import=reference.is_import):
                found.append(Occurrence(missing, node, reference))
        return found

    def _rebound_by_stars(self) -> set[str]:
        """`from ops import *` brings along that module's `tf`."""
        subject = self._subject
        if not any(each.name == b"*" for each in subject.source.outline.imports):
            return set()
        return {
            alias
            for source in subject.imports.imported_by(subject.source)
            for alias, meanings in subject.about(source).spelled.aliases.items()
            if not meanings <= subject.spelled.aliases.get(alias, set())
        }
