"""Changes to a program that leave what it does alone.

Each takes a `Draft` and a random generator. Where it can't be sure that a change is safe, as with a
name that also occurs in a string, it leaves that part as it is.
"""

import ast
import builtins
import io
import keyword
import re
import tokenize
from functools import partial
from itertools import pairwise

_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_IMPORTS = (ast.Import, ast.ImportFrom)
_LIBRARIES = {"tensorflow", "numpy", "zipfile", "pickle", "threading", "gzip", "io", "math"}
# An Estimator passes these by name.
_ESTIMATOR_PARAMETERS = {"features", "labels", "mode", "params", "config"}
_SEES_ITS_SCOPE = {"super", "locals", "globals", "vars", "eval", "exec", "__import__"}
_COMMENTS = ("# step (1 of 2", "# don't change this", "# import the data", "# x = f(y)")


class Draft:
    """A program's syntax. Each statement remembers where it stood at first."""

    def __init__(self, files):
        self.other_files = {path: text for path, text in files.items() if not path.endswith(".py")}
        self.trees = {path: ast.parse(files[path]) for path in files if path.endswith(".py")}
        self.layout = lambda text: text
        self._taken = set(re.findall(r"\w+", " ".join(files.values())))
        for path, tree in self.trees.items():
            for statement in _all(tree, ast.stmt):
                statement.origin = path, statement.lineno

    def files(self):
        trees = {path: ast.fix_missing_locations(tree) for path, tree in self.trees.items()}
        written = {path: self.layout(ast.unparse(tree) + "\n") for path, tree in trees.items()}
        return {**self.other_files, **written}

    def origin(self, path, text, line):
        """Of the innermost statement around a line of a file as it was written."""
        pairs = zip(_all(ast.parse(text), ast.stmt), _all(self.trees[path], ast.stmt), strict=True)
        around = [
            ours for theirs, ours in pairs if _first_line(theirs) <= line <= theirs.end_lineno
        ]
        return getattr(around[-1], "origin", None)

    def all(self, kind):
        return [node for tree in self.trees.values() for node in _all(tree, kind)]

    def new_name(self, rng):
        while True:
            name = "".join(rng.choices("bcdghjkmquvwxz", k=rng.randint(2, 7)))
            if name not in self._taken:
                self._taken.add(name)
                return name

    @property
    def modules(self):
        return {part for path in self.trees for part in path[:-3].split("/")} - {"__init__"}

    @property
    def words_in_strings(self):
        strings = [node.value for node in self.all(ast.Constant) if isinstance(node.value, str)]
        text = " ".join(strings)
        options = [each.replace("-", "_") for each in re.findall(r"--([\w-]+)", text)]
        return {*re.findall(r"\w+", text), *options}

    def foreign_names(self):
        """Those that imports bind to what is not the user's."""
        return {
            _bound_by(alias)
            for node in self.all(_IMPORTS)
            for alias in node.names
            if not getattr(node, "level", 0)
            and (getattr(node, "module", None) or alias.name).split(".")[0] not in self.modules
        }


def _all(tree, kind):
    return [node for node in ast.walk(tree) if isinstance(node, kind)]


def _first_line(statement):
    return min(node.lineno for node in [statement, *getattr(statement, "decorator_list", ())])


def _bound_by(alias):
    return alias.asname or alias.name.split(".")[0]


def _root(node):
    while isinstance(node, ast.Attribute):
        node = node.value
    return getattr(node, "id", None)


def _stored(tree):
    return {node.id for node in _all(tree, ast.Name) if not isinstance(node.ctx, ast.Load)}


def _bound(tree):
    """By anything but an import."""
    named = _all(tree, (*_DEFINITIONS, ast.ExceptHandler))
    return _stored(tree) | {n.name for n in named if n.name} | {n.arg for n in _all(tree, ast.arg)}


def _replace(tree, new_for):
    """Puts `new_for(node)` in the place of each outermost node for which that isn't None."""

    class Replacer(ast.NodeTransformer):
        def visit(self, node):
            return new_for(node) or self.generic_visit(node)

    Replacer().visit(tree)


def _expression(text):
    return ast.parse(text, mode="eval").body


def _after_imports(tree):
    others = (i for i, node in enumerate(tree.body) if not isinstance(node, _IMPORTS))
    futures = [i + 1 for i, n in enumerate(tree.body) if getattr(n, "module", "") == "__future__"]
    return max([next(others, len(tree.body)), *futures])


# Names


def rename_identifiers(draft, rng):
    foreign = draft.foreign_names()
    ours = set().union(*map(_bound, draft.trees.values()))
    ours |= {node.attr for node in draft.all(ast.Attribute) if isinstance(node.ctx, ast.Store)}
    names = sorted(ours - foreign - _fixed_names(draft, foreign))
    # Leading underscores stay, as they hide a name from `import *`.
    new = {old: re.match("_*", old)[0] + draft.new_name(rng) for old in names}
    defined = {node.name for node in draft.all(_DEFINITIONS)}

    def rename(node, field):
        setattr(node, field, new.get(getattr(node, field), getattr(node, field)))

    for call in draft.all(ast.Call):
        for argument in call.keywords if getattr(call.func, "id", "") in defined else ():
            rename(argument, "arg")
    for node in draft.all(ast.Attribute):
        if _root(node) not in foreign:
            rename(node, "attr")
    for node in draft.all((ast.Global, ast.Nonlocal)):
        node.names = [new.get(name, name) for name in node.names]
    for node in draft.all(ast.ImportFrom):
        for alias in node.names:
            if _bound_by(alias) not in foreign:
                rename(alias, "name")
    fields = {ast.Name: "id", ast.arg: "arg", ast.alias: "asname", ast.ExceptHandler: "name"}
    for node in draft.all((*fields, *_DEFINITIONS)):
        rename(node, fields.get(type(node), "name"))


def _fixed_names(draft, foreign):
    """Those that something other than the program's own code may look for."""
    fixed = {*dir(builtins), *draft.words_in_strings, *draft.modules, *_ESTIMATOR_PARAMETERS}
    classes = {node.name for node in draft.all(ast.ClassDef)}
    own_objects = {"self", "cls", *classes, *draft.modules}
    for node in draft.all(ast.Assign):
        if isinstance(node.value, ast.Call) and getattr(node.value.func, "id", "") in classes:
            own_objects.add(getattr(node.targets[0], "id", "self"))
    for node in draft.all(ast.Attribute):
        if _root(node) not in foreign and getattr(node.value, "id", "") not in own_objects:
            fixed.add(node.attr)
        elif _root(node) in foreign and (node.attr == "run" or isinstance(node.ctx, ast.Store)):
            fixed.add("main")  # `app.run()` calls it
    for node in draft.all(ast.ClassDef):
        if node.decorator_list or any(
            _root(base) not in {*classes, "object"} for base in node.bases
        ):
            fixed |= {each.name for each in _all(node, ast.FunctionDef)}
            fixed |= {each.attr for each in _all(node, ast.Attribute)}
    defined = {node.name for node in draft.all(_DEFINITIONS)}
    parameters = {node.arg for node in draft.all(ast.arg)}
    for call in draft.all(ast.Call):
        passed = {argument.arg for argument in call.keywords}
        if getattr(call.func, "id", "") in defined:
            fixed |= passed - parameters
        elif not re.match(r"tf\.(?!.*arg_scope)", ast.unparse(call.func)):
            fixed |= passed & parameters
    used = {node.id for node in draft.all(ast.Name)}
    if "getattr" in used:  # it may be given a name that is put together
        fixed |= defined
    return fixed | {name for name in used | defined if name.endswith("__")}


def rename_modules(draft, rng):
    fixed = draft.words_in_strings.union(*map(_bound, draft.trees.values()), _LIBRARIES, ["setup"])
    fixed |= {part for path in draft.other_files for part in path.split("/")}
    foreign = draft.foreign_names()
    new = {old: draft.new_name(rng) for old in sorted(draft.modules - fixed - foreign)}

    def renamed(dotted):
        is_ours = re.match(r"\w*", dotted)[0] in draft.modules
        return re.sub(r"\w+", lambda m: new.get(m[0], m[0]), dotted) if is_ours else dotted

    for node in draft.all(_IMPORTS):
        origin = getattr(node, "module", None)
        if not origin or origin.split(".")[0] in draft.modules:
            for alias in node.names:
                alias.name = renamed(alias.name)
                alias.asname = new.get(alias.asname, alias.asname)
        if origin:
            node.module = renamed(origin)
    for node in draft.all(ast.Attribute):
        if _root(node) in draft.modules:
            node.attr = new.get(node.attr, node.attr)
    for node in draft.all(ast.Name):
        node.id = new.get(node.id, node.id)
    draft.trees = {renamed(path[:-3]) + ".py": tree for path, tree in draft.trees.items()}


# Imports


def _respell(spelling, draft, rng):
    """For each library that a file imports plainly, at its top level, and binds only once."""
    shared = {alias.name for node in draft.all(ast.ImportFrom) for alias in node.names}
    shared |= {node.attr for node in draft.all(ast.Attribute)}
    for tree in draft.trees.values() if "*" not in shared else ():
        imported = [_bound_by(alias) for alias in _all(tree, ast.alias)]
        for node in [node for node in tree.body if isinstance(node, ast.Import)]:
            module, old = node.names[0].name, _bound_by(node.names[0])
            is_plain = len(node.names) == 1 and (node.names[0].asname or "." not in module)
            is_unique = imported.count(old) == 1 and old not in _bound(tree) | shared
            if is_plain and is_unique and module.split(".")[0] in _LIBRARIES:
                statements = ast.parse(spelling(draft, rng, tree, module, old)).body
                for each in statements:
                    each.origin = node.origin
                at = tree.body.index(node)
                tree.body[at : at + 1] = statements


def _spell_as(tree, old, new):
    _replace(tree, lambda node: getattr(node, "id", "") == old and _expression(new))


def _another_alias(draft, rng, tree, module, old):
    _spell_as(tree, old, new := draft.new_name(rng))
    package, _, last = module.rpartition(".")
    spellings = [f"import {module} as {new}", f"from {package} import {last} as {new}"]
    return rng.choice(spellings) if package else spellings[0]


def _no_alias(draft, rng, tree, module, old):
    _spell_as(tree, old, module)
    return f"import {module}"


def _shorthand(draft, rng, tree, module, old):
    """As in `v1 = tf.compat.v1`."""
    package, dot, rest = module.partition(".")
    if not dot:
        return f"import {module} as {old}"
    _spell_as(tree, old, new := draft.new_name(rng))
    return f"import {package} as {old}\n{new} = {old}.{rest}"


def _may_guard_a_module(tree):
    tried = (each for node in _all(tree, ast.Try) for each in node.body)
    asks = re.search(r"hasattr|__version__|VERSION", ast.unparse(tree))
    return asks or any(isinstance(each, (ast.Import, ast.ImportFrom)) for each in tried)


def _members(draft, rng, tree, module, old):
    attributes = [
        node for node in _all(tree, ast.Attribute) if getattr(node.value, "id", "") == old
    ]
    patched = {node.attr for node in attributes if not isinstance(node.ctx, ast.Load)}
    # Importing a name that some version lacks would fail where a guarded use of it doesn't.
    is_guarded = _all(tree, ast.Try) or any(map(_may_guard_a_module, draft.trees.values()))
    members = sorted({node.attr for node in attributes} - patched - {"__version__"})
    if not members or (is_guarded and module == "tensorflow"):
        return f"import {module} as {old}"
    taken = _bound(tree) | {node.id for node in _all(tree, ast.Name)}
    taken |= {_bound_by(alias) for alias in _all(tree, ast.alias)}
    new = {m: draft.new_name(rng) if m in taken or rng.random() < 0.5 else m for m in members}
    _replace(
        tree, lambda node: node in attributes and node.attr in new and _expression(new[node.attr])
    )
    listed = ", ".join(m if new[m] == m else f"{m} as {new[m]}" for m in members)
    is_used = any(node.id == old for node in _all(tree, ast.Name))
    return f"from {module} import {listed}" + (f"\nimport {module} as {old}" if is_used else "")


# Layout


def _reformat(gap, draft, rng):
    """`gap` gives what to put between two tokens, knowing whether brackets are open."""

    def layout(text):
        tokens = list(tokenize.generate_tokens(io.StringIO(text).readline))
        lines, depth, in_f_string, gaps = text.split("\n"), 0, 0, []
        for before, after in pairwise(tokens):
            kind = tokenize.tok_name[before.type]
            in_f_string += (kind == "FSTRING_START") - (kind == "FSTRING_END")
            if kind == "OP":
                depth += (before.string in "([{") - (before.string in ")]}")
            if not in_f_string and before.string.strip():
                gaps.append((before.end, gap(rng, before, after, depth > 0)))
        for (row, column), filler in reversed(gaps):
            lines[row - 1] = lines[row - 1][:column] + filler + lines[row - 1][column:]
        return "\n".join(lines)

    draft.layout = layout


def _spaces(rng, before, after, in_brackets):
    is_call = after.string == "(" and not keyword.iskeyword(before.string)
    return " " * rng.randint(1, 2) if is_call or {before.string, after.string} & {"=", ","} else ""


def _line_breaks(rng, before, after, in_brackets):
    if in_brackets and before.string in ("(", "[", "{", ","):
        return "\n" + " " * rng.choice([0, 4, 8])
    if before.string in ("=", ".") and "import " not in before.line and rng.random() < 0.3:
        return "\\\n    "
    return ""


def _comments(rng, before, after, in_brackets):
    comment = "  " + rng.choice(_COMMENTS)
    if after.type == tokenize.NEWLINE:
        return rng.choice([comment, "\n" + comment.strip(), "\n"])
    return comment + "\n    " if in_brackets and before.string == "," else ""


# Moves. A home turns a function into definitions, and gives the expression that reaches it.


def _in_a_helper(draft, rng, path, function):
    return [function], function.name


def _in_a_chain(draft, rng, path, function):
    definitions, parameters = [function], ast.unparse(function.args)
    for _ in range(3):
        call = f"{definitions[-1].name}({parameters})"
        definitions += ast.parse(f"def {draft.new_name(rng)}({parameters}): return {call}").body
    for each in definitions[1:]:
        each.body[0].origin = getattr(function.body[0], "origin", None)
    return definitions, definitions[-1].name


def _in_a_class(draft, rng, path, function):
    [owner] = ast.parse(f"class {draft.new_name(rng).title()}: pass").body
    function.args.args.insert(0, ast.arg("self" if not _mentions_self(function) else "this"))
    owner.body = [function]
    return [owner], f"{owner.name}().{function.name}"


def _mentions_self(function):
    return any(node.arg == "self" for node in function.args.args)


def _in_a_module(draft, rng, path, function):
    used = {node.id for node in _all(function, ast.Name)}
    imports = [
        ast.parse(ast.unparse(node)).body[0]
        for node in draft.trees[path].body
        if isinstance(node, _IMPORTS) and used.intersection(map(_bound_by, node.names))
    ]
    module = draft.new_name(rng)
    draft.trees[f"{module}.py"] = ast.Module([*imports, function], [])
    if rng.random() < 0.5:
        return ast.parse(f"import {module}").body, f"{module}.{function.name}"
    return ast.parse(f"from {module} import {function.name}").body, function.name


def _function(draft, rng, parameters, body):
    [function] = ast.parse(f"def {draft.new_name(rng)}({', '.join(parameters)}): pass").body
    function.body = body
    return function


def _extract_calls(home, draft, rng):
    """Some calls move out, each with the variables that it reads as parameters."""
    for path, tree in [(path, tree) for path, tree in draft.trees.items() if "/" not in path]:
        if any(alias.name == "*" for alias in _all(tree, ast.alias)):
            continue
        at = _after_imports(tree)
        imported = {_bound_by(alias) for node in tree.body[:at] for alias in _all(node, ast.alias)}
        imported -= {_bound_by(a) for node in tree.body[at:] for a in _all(node, ast.alias)}
        visible = {*imported, *dir(builtins)} - _bound(tree)
        statements = _all(tree, (ast.Expr, ast.Assign, ast.Return))
        statements = [each for each in statements if _can_move(each.value)]
        for statement in rng.sample(statements, (len(statements) + 1) // 2):
            parameters = sorted({node.id for node in _all(statement.value, ast.Name)} - visible)
            moved = ast.Return(statement.value)
            moved.origin = getattr(statement, "origin", None)
            definitions, callee = home(draft, rng, path, _function(draft, rng, parameters, [moved]))
            statement.value = _expression(f"{callee}({', '.join(parameters)})")
            tree.body[at:at] = definitions


def _can_move(value):
    return (
        isinstance(value, ast.Call)
        and not _all(value, (ast.Lambda, ast.comprehension, ast.NamedExpr, ast.Yield, ast.Await))
        and not any(node.id in _SEES_ITS_SCOPE for node in _all(value, ast.Name))
        and not re.search(r"\b__|sys\.path", ast.unparse(value))
    )


def _wrap_script(home, draft, rng):
    """What follows the last import and definition of main.py goes under a main guard."""
    tree = draft.trees.get("main.py")
    if not tree or any(node.id in _SEES_ITS_SCOPE for node in _all(tree, ast.Name)):
        return
    staying = [i for i, n in enumerate(tree.body) if _all(n, (*_IMPORTS, *_DEFINITIONS))]
    at = max(staying, default=-1) + 1
    head, script = ast.Module(tree.body[:at], []), ast.Module(tree.body[at:], [])
    if not script.body or "__name__" in ast.unparse(script):
        return
    shared = sorted(_stored(script) & {*re.findall(r"\w+", ast.unparse(head))})
    body = [ast.Global(shared), *script.body] if shared else script.body
    definitions, callee = home(draft, rng, "main.py", _function(draft, rng, [], body))
    guard = ast.parse(f"if __name__ == '__main__': {callee}()").body
    tree.body[at:] = [*definitions, *guard]


def _move_script_to_module(draft, rng):
    """main.py keeps only the call."""
    before = len(draft.all(ast.FunctionDef))
    _wrap_script(_in_a_helper, draft, rng)
    if len(draft.all(ast.FunctionDef)) > before and "__name__" not in ast.unparse(
        library := ast.Module(draft.trees["main.py"].body[:-1], [])
    ):
        module, guard = draft.new_name(rng), draft.trees["main.py"].body[-1]
        draft.trees[f"{module}.py"] = library
        draft.trees["main.py"] = ast.parse(f"from {module} import {library.body[-1].name}")
        draft.trees["main.py"].body.append(guard)


REFACTORINGS = {
    "rename identifiers": rename_identifiers,
    "rename modules": rename_modules,
    "import under another alias": partial(_respell, _another_alias),
    "import with no alias": partial(_respell, _no_alias),
    "assign a shorthand": partial(_respell, _shorthand),
    "import members": partial(_respell, _members),
    "add spaces": partial(_reformat, _spaces),
    "wrap lines": partial(_reformat, _line_breaks),
    "add comments": partial(_reformat, _comments),
    "calls into helpers": partial(_extract_calls, _in_a_helper),
    "calls into chains": partial(_extract_calls, _in_a_chain),
    "calls into classes": partial(_extract_calls, _in_a_class),
    "calls into modules": partial(_extract_calls, _in_a_module),
    "script into a helper": partial(_wrap_script, _in_a_helper),
    "script into a chain": partial(_wrap_script, _in_a_chain),
    "script into a class": partial(_wrap_script, _in_a_class),
    "script into a module": _move_script_to_module,
}
