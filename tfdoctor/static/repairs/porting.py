"""Ports the names of one file. Its findings share the repair, as one cause bears on another."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from functools import cached_property

from tree_sitter import Node

from tfdoctor.findings.advice.versions import Cause, Imports
from tfdoctor.findings.repairs import Edit, Import, Repair, Replace
from tfdoctor.source.file import SourceFile
from tfdoctor.source.lowering import text
from tfdoctor.source.reading import shown
from tfdoctor.source.syntax import fact
from tfdoctor.static.api.absent import AbsentNames, Occurrence
from tfdoctor.static.api.references import Binding
from tfdoctor.static.repairs import graph_mode, renames, usage
from tfdoctor.static.subject import Subject
from tfdoctor.static.targeting import Targeting
from tfdoctor.versions.names import V1, is_graph_code, is_only_in_2, split_root, turns_eager_off

_THROUGH_COMPAT = (Cause.MOVED, Cause.KERAS_3)
# TensorFlow 2 has these names too, with other arguments or another meaning.
_MEANS_ANOTHER_THING_IN_2 = re.compile(
    rb"\.(nn\.dropout|summary\.(scalar|histogram|image|audio|text)|where|nn\.max_pool)\("
    rb"|\b(keep_dims|reduction_indices|dimension|dim|filter|keep_prob|squeeze_dims) *="
)
_SLIM = re.compile(r"(?im)^[^#\n]*\btf[-_]slim\b")


@fact
def _means_another_thing_in_2(source: SourceFile) -> bool:
    return bool(_MEANS_ANOTHER_THING_IN_2.search(source.code))


class Port:
    def __init__(self, subject: Subject, absent: AbsentNames) -> None:
        self._subject = subject
        self._source = subject.source
        self._absent = absent

    def repair_for(self, cause: Cause) -> Repair | None:
        if not any(each.missing.cause is cause for each in self._settled):
            return None
        return self._repair

    @cached_property
    def switches(self) -> bool:
        """Whether the import changes, which also keeps the 1.x meaning of names that 2 shares."""
        moved = [each for each in self._settled if each.missing.cause in _THROUGH_COMPAT]
        return bool(moved) and self._can_switch

    @cached_property
    def needs_graph_mode(self) -> bool:
        subject = self._subject
        if not subject.target.starts_eager or not self._of(*_THROUGH_COMPAT):
            return False
        files = graph_mode.loaded(subject) if graph_mode.is_script(self._source) else [subject]
        return (
            any(map(_has_graph_code, files))
            and not any(turns_eager_off(each.code.decode()) for each in subject.program())
            and not graph_mode.relies_on_eager(subject)
        )

    @property
    def calls_here(self) -> bool:
        return self._spot is not None and self._spot.subject is self._subject

    @cached_property
    def _spot(self) -> graph_mode.Spot | None:
        """Where this repair turns eager execution off. None if that falls to another file."""
        subject = self._subject
        if not self.needs_graph_mode or not _starts_a_graph(subject):
            return None
        for module in graph_mode.loaded(subject)[:-1]:
            if _turns_it_off_itself(subject, module):
                return None
            if graph_mode.builds_on_import(module):
                break
        return graph_mode.spot_for_program(subject)

    def _of(self, *causes: Cause) -> list[Occurrence]:
        return [each for each in self._absent.occurrences if each.missing.cause in causes]

    @cached_property
    def _root(self) -> Binding | None:
        return self._absent.references.root_import()

    @cached_property
    def _can_switch(self) -> bool:
        root = self._root
        if root is None or root.meaning != "tensorflow":
            return False
        # Without graph code, a file that uses Keras or `compat.v1` may be written for 2.
        is_newer = re.search(rb"keras|compat\.v[12]", self._source.code)
        if is_newer and not _has_graph_code(self._subject):
            return False
        return self._absent.imports(root).can_switch

    @cached_property
    def _settled(self) -> list[Occurrence]:
        """The uses that are repaired. Half a port can run on no version, so it isn't made."""
        old, contrib = self._of(Cause.BEFORE_1), self._of(Cause.CONTRIB)
        if old and (renames.has_old_arguments(self._source) or not self._can_rename(old)):
            return []
        if not self._can_rename(contrib):
            # `compat.v1` has no `contrib`, so a switch would break the file on 1.15 too.
            if any(not split_root(each.reference.binding.meaning)[1] for each in contrib):
                return old
            contrib = []
        moved = [each for each in self._of(*_THROUGH_COMPAT) if each.missing.rename]
        return [*old, *contrib, *(moved if self._can_rename(moved) else ())]

    def _can_rename(self, uses: Sequence[Occurrence]) -> bool:
        return all(self._rename(each, switched=False) for each in uses)

    def _adds_a_requirement(self) -> bool:
        if not any(each.missing.rename.startswith("tf_slim") for each in self._settled):
            return False
        return not self._has_slim()

    def _has_slim(self) -> bool:
        if any(_SLIM.search(each.code.decode()) for each in self._subject.program()):
            return True
        targeting = Targeting(self._subject.imports.project)
        folders = targeting.requirements(os.path.dirname(self._source.path))
        return any(_SLIM.search(each) for texts in folders for _, each in texts)

    @cached_property
    def _repair(self) -> Repair | None:
        edits = [edit for use in self._settled for edit in self._rename(use, self.switches) or ()]
        edits = [each for each in edits if not self._changes_nothing(each)]
        if self.switches and self._root:
            edits += _switch(self._subject, self._absent, self._root)
        if any(each.missing.cause in _THROUGH_COMPAT for each in self._settled):
            if spot := self._spot:
                is_switched = self.switches and self.calls_here
                edits.append(spot.call(spot.root.alias if is_switched else ""))
            if self.switches and self.needs_graph_mode:
                edits += self._switch_quiet_modules()
        is_safe = not self._adds_a_requirement()
        return Repair(tuple(dict.fromkeys(edits)), is_safe) if edits else None

    def _changes_nothing(self, edit: Edit) -> bool:
        return isinstance(edit, Replace) and self._written.get(edit.place) == edit.code

    @cached_property
    def _written(self) -> dict[object, str]:
        return {self._source.locate(each.node): text(each.node) for each in self._settled}

    def _switch_quiet_modules(self) -> Iterator[Edit]:
        """They lack no name, so nothing else would give them back the functions that they mean."""
        for source in self._subject.program():
            if not _means_another_thing_in_2(source) or source.problems:
                continue
            other = self._subject.about(source)
            port = Port(other, absent := AbsentNames(other))
            if not absent.occurrences and port._can_switch and port._root:
                yield from _switch(other, absent, port._root)

    def _rename(self, use: Occurrence, switched: bool) -> list[Edit] | None:
        name, binding = renames.stand_in(use), use.reference.binding
        if not name or len(set(use.reference.names)) > 1:
            return None
        if use.reference.is_import:
            return self._rename_import(use, name)
        place = self._source.locate(use.node)
        if name.startswith("tf_slim"):
            if not usage.is_free_for_module(self._source, "tf_slim"):
                return None
            target, outer = usage.target_of(use.node), use.node.parent
            if name == "tf_slim" and target and outer and _is_plain_alias(outer):
                return [Replace(self._source.locate(outer), f"import tf_slim as {text(target)}")]
            return [Import(shown(self._source.path), "import tf_slim"), Replace(place, name)]
        root = self._root if split_root(binding.meaning)[1] else binding
        if root is None or (root is not binding and root.node.parent != self._source.root):
            return None
        is_switched = switched and self._root is not None and root.alias == self._root.alias
        is_compat = is_switched or split_root(root.meaning)[0] == "v1"
        return [Replace(place, Imports(root.alias, is_compat).spell(name))]

    def _rename_import(self, use: Occurrence, name: str) -> list[Edit] | None:
        statement, alias = use.reference.binding.node, use.reference.binding.alias
        items = statement.children_by_field_name("name")
        origin = statement.child_by_field_name("module_name")
        if origin and items and use.missing.cause in _THROUGH_COMPAT:
            api, module = split_root(text(origin))
            names = (text(each.child_by_field_name("name") or each) for each in items)
            if api or any(is_only_in_2(f"{text(origin)}.{each}") for each in names):
                return None
            return [Replace(self._source.locate(origin), f"{V1}.{module}".rstrip("."))]
        if len(items) != 1 or (not origin and items[0].type != "aliased_import"):
            return None
        module, _, member = name.rpartition(".")
        if "rnn_cell" in module:  # it is made on demand, and can't be imported from
            return None
        code = f"from {module} import {member}" if module else f"import {member}"
        code += f" as {alias}" if alias != member else ""
        return [Replace(self._source.locate(statement), code)]


def _switch(subject: Subject, absent: AbsentNames, root: Binding) -> Iterator[Replace]:
    for each in absent.references.to("tensorflow".__eq__):
        if each.is_import and each.binding.alias == root.alias:
            yield Replace(subject.source.locate(each.nodes[0]), V1)


def _is_plain_alias(assignment: Node) -> bool:
    """As in `slim = tf.contrib.slim`."""
    is_statement = bool(assignment.parent and assignment.parent.type == "expression_statement")
    return is_statement and bool(re.match(r"\w+ *=", text(assignment)))


def _has_graph_code(subject: Subject) -> bool:
    return graph_mode.uses(subject, is_graph_code)


def _starts_a_graph(subject: Subject) -> bool:
    """Any other file only runs when one of these calls it."""
    return (
        graph_mode.is_script(subject.source)
        or graph_mode.makes_a_session(subject)
        or graph_mode.builds_on_import(subject)
    )


def _turns_it_off_itself(importer: Subject, module: Subject) -> bool:
    """Whether the module's own repair does, which then serves its importer too."""
    if module.source.problems or importer.source in module.program():
        return False
    if not _has_graph_code(module) or not _starts_a_graph(module):
        return False
    return Port(module, AbsentNames(module)).repair_for(Cause.MOVED) is not None
