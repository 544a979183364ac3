"""The step loop builds the same ops on every pass."""

from __future__ import annotations

from typing import Iterator

from tfdoctor.findings import Note
from tfdoctor.runtime.diagnoses import Diagnosis, examines
from tfdoctor.runtime.hooks import growth
from tfdoctor.runtime.recording.records import SessionRecord
from tfdoctor.runtime.user_code import stack
from tfdoctor.runtime.user_code.locations import locate
from tfdoctor.runtime.user_code.loops import loop_around
from tfdoctor.runtime.user_code.stack import Site, Stack

_MOST_OTHER_LINES = 3
_FIXED = ("Save", "Iterator", "Queue", "Apply", "ResourceApply", "Merge", "ArgMax", "NoOp")


@examines(SessionRecord)
def growing_graph(record: SessionRecord) -> Iterator[Diagnosis]:
    told: set[Site] = set()
    for repeat in growth.repeats(record):
        lines: dict[Stack, list[str]] = {}
        for op in repeat.ops:
            lines.setdefault(stack.of_op(op), []).append(op.type)
        looped = [built for built in lines if loop_around(built)]
        if not looped or looped[0][0] in told:
            continue
        from tfdoctor.findings.advice.building import ops_in_loop

        built, *others = looped
        told.add(built[0])
        types = lines[built]
        assigns = types[-1].startswith(("Assign", "ReadVariable")) and "SaveV2" not in types
        assigns = assigns and any(kind.startswith("Assign") for kind in types)
        varies = "Const" in types and not any(kind.startswith(_FIXED) for kind in types)
        kinds = ", ".join(f"`{kind}`" for kind in list(dict.fromkeys(reversed(types)))[:3])
        passes = f"{growth.FEWEST_PASSES} passes or more"
        notes = [Note(f"the graph gained {kinds} on each of {passes}")]
        notes += [Note("this adds ops too", locate(each)) for each in others[:_MOST_OTHER_LINES]]
        if built[1:] and loop_around(built)[1:] != built[1:]:
            caller = built[len(built) - len(loop_around(built)) :]
            notes.append(Note("the loop calls it here", locate(caller)))
        loop_at = locate(loop_around(built))
        finding = ops_in_loop(
            locate(built), loop_at, assigns=assigns, varies=varies, evidence=notes
        )
        yield Diagnosis(finding, repeat.tick)
