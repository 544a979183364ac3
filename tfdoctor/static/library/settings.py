"""Command-line options. Each is its default, or whatever the user passes instead."""

from __future__ import annotations

import re

from tfdoctor.static.engine.calls import Call
from tfdoctor.static.engine.containers import Dict, Seq, listed
from tfdoctor.static.engine.logic import Doubt
from tfdoctor.static.engine.machine import Machine
from tfdoctor.static.engine.modules import Imports
from tfdoctor.static.engine.values import NO, NONE, YES, Const, Unknown, Value, constant, text_of
from tfdoctor.static.library.registry import ATTRIBUTES, MODELS, SPELLINGS, family, model

SPELLINGS["absl"] = lambda name: re.sub(r"^absl\.(?=flags|app)", "", name)
SPELLINGS["gflags"] = lambda name: name[1:]


class Required(Unknown):
    """An option that has to be given, so it is never None."""


class Settings(Unknown):
    def define(self, m: Machine, name: str, default: Value) -> None:
        value = constant(default)
        other = Const(not value) if type(value) is bool else Unknown(name)
        self.known[name] = m.select(m.logic.atom(Doubt.SETTING), default, other)

    def other_attribute(self, m: Machine, name: str) -> Value:
        if name != "__dict__":
            return super().other_attribute(m, name)
        return _Table(m, self)


class _Table(Dict):
    """`vars(settings)`. What is written to it shows in the settings."""

    def __init__(self, m: Machine, settings: Settings) -> None:
        super().__init__(m)
        self.settings = settings
        self.entries = {Const(k): v for k, v in settings.known.items() if isinstance(k, str)}
        self.entries[Unknown()] = Unknown()

    def set_item(self, m: Machine, key: Value, value: Value) -> None:
        super().set_item(m, key, value)
        if name := text_of(key):
            self.settings.set_attribute(m, name, value)
        else:
            self.settings.known.clear()


ATTRIBUTES["flags.FLAGS"] = lambda m: m.state(Settings)


@family(r"flags\.DEFINE_\w+")
def _define_flag(call: Call, function: str) -> Value:
    name, default = (
        text_of(call.get(0, "name", "flag_name")),
        call.get(1, "default", "default_value"),
    )
    parsed = type(constant(default)) is str and not function.endswith(("_string", "_enum"))
    if name and not parsed:
        call.m.state(Settings).define(call.m, name, default)
    return Unknown()


@model("flags.mark_flag_as_required", "flags.mark_flags_as_required")
def _require_flags(call: Call) -> None:
    for name in listed(call.get(0)):
        call.m.state(Settings).known[constant(name)] = Required()


@model("app.run")
def _run_app(call: Call) -> None:
    m, main = call.m, call.get(0, "main")
    if main == NONE:
        main = m.state(Imports).module(m.script).attribute(m, "main")
    main.call(call.passing(Unknown()))
    m.abandon()


class Parser(Value):
    """An argparse parser. Its groups and subcommands share its options."""

    def __init__(self, parents: Value) -> None:
        self.settings = Settings()
        for parent in parents.items if isinstance(parents, Seq) else ():
            if isinstance(parent, Parser):
                self.settings.known.update(parent.settings.known)

    def do_add_argument(self, call: Call) -> Value:
        spellings = [text_of(argument) or "" for argument in call.args]
        longest = next((s for s in spellings if s.startswith("--")), "".join(spellings[:1]))
        name = text_of(call.get(None, "dest")) or longest.lstrip("-").replace("-", "_")
        action = text_of(call.get(None, "action"))
        implied = {"store_true": NO, "store_false": YES}.get(action or "", NONE)
        default = call.get(None, "default", default=implied)
        converter = getattr(call.get(None, "type"), "name", "str")
        positional = not longest.startswith("-") and "nargs" not in call.keywords
        if name in self.settings.known or (text_of(default) is not None and converter != "str"):
            self.settings.known[name] = Unknown(name)
        elif positional or call.get(None, "required") == YES:
            self.settings.known[name] = Required(name)
        else:
            self.settings.define(call.m, name, default)
        return Unknown()

    def do_set_defaults(self, call: Call) -> None:
        known = self.settings.known
        if call.incomplete:
            known.clear()
        for name, value in call.keywords.items():
            if type(value) is Const:
                self.settings.define(call.m, name, value)
            else:  # a handler for each subcommand
                known[name] = call.m.any_of([known[name], value]) if name in known else value

    def do_add_argument_group(self, call: Call) -> Value:
        return self

    do_add_mutually_exclusive_group = do_add_subparsers = do_add_parser = do_add_argument_group

    def do_parse_args(self, call: Call) -> Value:
        given = call.get(0, "args")
        if (isinstance(given, Seq) and given.items) or "namespace" in call.keywords:
            call.m.disturb([call.get(None, "namespace")])
            return Unknown()
        return self.settings

    def do_parse_known_args(self, call: Call) -> Value:
        return Seq(call.m, [self.do_parse_args(call), Unknown()], kind=tuple)

    def do_error(self, call: Call) -> None:
        call.m.abandon()


MODELS["argparse.ArgumentParser"] = lambda call: Parser(call.get(None, "parents"))


class OptionParser(Parser):
    do_add_option = Parser.do_add_argument

    def do_parse_args(self, call: Call) -> Value:
        return Seq(call.m, [super().do_parse_args(call), Unknown()], kind=tuple)


MODELS["optparse.OptionParser"] = lambda call: OptionParser(NONE)
