"""Measures what the shortcuts of `tfdoctor check` cost in findings.

    python benchmarks/planted_faults.py TREE [--share 0.5] [--seed 0]

It plants one fault at a time, in memory, and checks that file and up to two scripts that import it.
Of the plants that draw a new finding with no shortcut, it counts those that draw one as usual too.
"""

import argparse
import gc
import random
import re
import sys
from collections import Counter
from contextlib import ExitStack
from pathlib import Path
from unittest.mock import patch

from tfdoctor.source.import_graph import ImportGraph
from tfdoctor.source.project import Project
from tfdoctor.static import Options, subject
from tfdoctor.static.driver.analysis import Analyzer
from tfdoctor.static.driver.passes import Passes
from tfdoctor.static.selection import suites

RUN = rb"(?m)^( +)((?:[\w, ]+ = )?((?:self\.)?_?sess(?:ion)?)\.run\(.*\))\n"
TENSOR = rb"(?m)^( +)((\w+) = tf\.(?:nn\.relu|reduce_mean|matmul|concat|reshape)\(.*\))\n"
PLANTS = {
    "set-up": [
        (rb"[\w.]+\.(global_variables_initializer|initialize_all_variables)\(\)", b"tf.no_op()"),
        (rb"[\w.]+\.(local_variables_initializer|initialize_local_variables)\(\)", b"tf.no_op()"),
        (rb"[\w.]+\.start_queue_runners\([^()]*\)", b"[]"),
        (rb"\bcoord\.request_stop\(\)", b"None"),
        (rb"(_input_producer\([\w.\[\]]+)\)", rb"\1, num_epochs=2)"),
    ],
    "runs": [
        (rb", *feed_dict *= *\{[^{}\n]*\}", b""),
        (RUN, rb"\1\3.close()\n\1\2\n"),
        (RUN, rb"\1\3.run(tf.add(1, 2))\n\1\2\n"),
    ],
    "model code": [
        (TENSOR, rb"\1\2\n\1if \3 > 0: pass\n"),
        (TENSOR, rb"\1\2\n\1\3 = \3 + tf.metrics.mean(\3)[1]\n"),
    ],
    "files": [(rb"""((?:GFile|gfile\.Open)\(.*)['"]rb['"]""", rb"\1'r'")],
}


def findings(paths, overlay=(), shortcuts=True):
    with ExitStack() as patches:
        if not shortcuts:
            for module, size in [(subject, "_SMALL_PROGRAM"), (subject, "_LARGE_PROGRAM")]:
                patches.enter_context(patch.object(module, size, sys.maxsize))
            patches.enter_context(patch.object(suites, "_SHORT_SUITE", sys.maxsize))
            patches.enter_context(patch.object(Passes, "_quickly", lambda *_: None))
        analyzer = Analyzer(Options(), overlay)
        found = [each for path in paths for each in analyzer.check_file(path).findings]
    return {(each.rule, each.location.path) for each in found}


def plants_in(code, share, chooser):
    for kind, edits in PLANTS.items():
        for pattern, replacement in edits:
            if (places := list(re.finditer(pattern, code))) and chooser.random() < share:
                place = chooser.choice(places)
                yield kind, code[: place.start()] + place.expand(replacement) + code[place.end() :]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("tree", type=Path)
    parser.add_argument("--share", type=float, default=1.0, help="of the plants, to try")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    gc.set_threshold(100_000)
    project, chooser = Project(), random.Random(args.seed)
    paths = sorted(map(str, args.tree.resolve().rglob("*.py")))
    sources = list(filter(None, map(project.source_of, paths)))
    imports = ImportGraph(project)
    scripts = {
        each.path: set(imports.program_of(each))
        for each in sources
        if b"__main__" in each.code and b"Session(" in each.code and not suites.is_a_suite(each)
    }
    possible, found = Counter(), Counter()
    for source in sources:
        users = [path for path in scripts if source in scripts[path] and path != source.path]
        checked = [source.path, *sorted(users, key=lambda path: len(scripts[path]))[:2]]
        for kind, code in plants_in(source.code, args.share, chooser):
            overlay = ((source.path, code),)
            new = findings(checked, overlay, shortcuts=False)
            if new and (new := new - findings(checked, shortcuts=False)):
                row = "tests" if suites.is_a_suite(source) else kind
                possible[row] += 1
                found[row] += bool(new & findings(checked, overlay))
    for row, count in sorted(possible.items()):
        print(f"{row:<12}{found[row]:>5} of {count}")


if __name__ == "__main__":
    main()
