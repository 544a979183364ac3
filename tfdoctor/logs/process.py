"""Finds the errors and their stacks in the output of one process, line by line.

Nothing depends on indentation or on what starts a line: pasting loses the one, and job runners
put their own text in the other.
"""

from __future__ import annotations

import re

from tfdoctor.logs.events import Event, Origin, Run
from tfdoctor.logs.frames import Frame

_LONGEST_LINE = 16_000
_LONGEST_MESSAGE = 2_000
_MOST_MESSAGE_LINES = 40
_MOST_FRAMES = 400
_MOST_PRINTED = 50

_STATUSES = {
    words.replace(" ", "").lower(): f"{words.title().replace(' ', '')}Error"
    for words in (
        *("Aborted", "Cancelled", "Data loss", "Deadline exceeded", "Failed precondition"),
        *("Internal", "Invalid argument", "Not found", "Out of range", "Permission denied"),
        *("Resource exhausted", "Unavailable", "Unimplemented", "Unknown"),
    )
}
_CLASS = r"(?:[A-Z]\w{0,60})?(?:Error|Exception)|KeyboardInterrupt|StopIteration|BadZip[Ff]ile"
# The likely lines are picked by plain words first, which is much quicker than `_TOKEN`.
_HINT = re.compile(
    r"File |Error|Exception|Traceback|\.cc?:|\.py|<ipython|Cell |In \[|efined |stack trace"
    r"|Caused by|exception|Interrupt|StopIter|BadZip|status: |retracing"
)
_TOKEN = re.compile(
    r"(?P<traceback>Traceback \(most recent call last\))"
    r"|(?P<thread>Exception in thread )"
    r"|(?P<ignored>Exception ignored (?:in|on)|Exception \w+: .{0,200} ignored$)"
    r"|(?P<chained>During handling of the above exc|The above exception was the direct cause)"
    r"|(?P<built>Caused by op |Original stack trace for|defined at \(most recent call last\)"
    r"|Originally defined at|was defined here:|originally created as op )"
    r"|(?P<frame>File [\"“](?P<path>[^\"”]{1,400})[\"”], line (?P<line>\d{1,9})"
    r"(?:, in (?P<function>[\w<>.]+))?)"
    r"|(?P<reported>Error reported to Coordinator: (?:<\w+ '(?:\w+\.)*(?P<reported_as>\w+)'>, )?)"
    r"|(?P<runner>Exception in QueueRunner: )"
    r"|(?P<logged>(?:(?:Compute|with) status: |op_kernel\.cc:\d+\] (?:OP_REQ.{1,99}? : )?"
    r"|kernel failed: )(?!Compute|OP_REQ)(?P<status>[A-Z][A-Za-z_ ]{5,20}): )"
    rf"|(?P<raised>\b(?P<kind>{_CLASS})(?: \(see above for traceback\))?\**:(?: +(?=\S)|(?= *$)))"
    r"|(?P<retraced>\d+ out of the last \d+ calls to )"
    r"|(?P<call>From (?P<caller>.{1,400}?):(?P<call_line>\d{1,9})(?: in \S+)?: "
    r"(?P<called>[\w.]+) \(from tensorflow)"
)
_BARE_EXCEPTION = re.compile(rf"(?:\^C)*(?:\w+\.)*(?P<kind>{_CLASS})")
# IPython before and after version 8, and AutoGraph before TensorFlow 2.7.
_OTHER_FRAME = re.compile(
    r"(?:File )?(?P<path><ipython-input-[\w-]+>|(?:[A-Z]:)?[^:\"]{1,400}?\.pyc?)"
    r"(?::(?P<line>\d{1,9}),?)? (?:in |(?<=\d ))(?P<function>[\w<>.]+)(?: ?\(.*| +\*+)?"
    r"|(?:Cell|Input) (?P<cell>In ?\[\d+\]), (?:line (?P<cell_line>\d{1,9})|in ).*"
)
_LISTING = re.compile(r"(?P<arrow>-*> *)?(?P<line>\d{1,9})(?: (?P<source>.*))?|\(\.\.\.\).*")
_LOG_RECORD = re.compile(
    r"\b[IWEF]\d{4} \d\d:|\b(?:INFO|WARNING)\b|ERROR:\w+:|[IWEF] tensorflow/|\wWarning: |```"
)
_STEP = re.compile(r"(?i)\b(?:loss|cost|acc(?:uracy)?)\b[ :=]{1,4}\d*\.\d")
_DETAIL = re.compile(r"\[\[|=== Source|[\w./-]+\.(?:cc|h):\d+$|$")
_ZEROS = str.maketrans("123456789", "0" * 9)


class ProcessReader:
    """Adds what it finds to `run`."""

    def __init__(self, run: Run) -> None:
        self.run = run
        self.margin = ""  # what stands before each line of the current traceback
        self.stack: list[Frame] = []
        self.frames = self.stack  # the stack that is being listed
        self.event: Event | None = None
        self.takes_text = False
        self.wants_source = False
        self.in_listing = False  # IPython's numbered lines around a frame
        self.in_traceback = False
        self.in_thread = False
        self.is_ignored = False
        self.is_quiet = False  # nothing but details came after the event
        self.printed: list[Event] = []

    def take(self, line: str, number: int) -> None:
        if len(line) > _LONGEST_LINE:
            line = self._shortened(line)
        if self.margin and line[: len(self.margin)].translate(_ZEROS) == self.margin:
            line = line[len(self.margin) :]
        self._gather_clues(line)
        text = line.strip()
        if not text and not self.takes_text:
            return  # some pastes double every line break
        wants_source, self.wants_source = self.wants_source, False
        if self.in_listing and self._take_listing(text):
            return
        if _HINT.search(line) and (
            self._take_tokens(line, number, wants_source) or self._take_whole(text, number)
        ):
            return
        if wants_source and text and not text.startswith("Node: '"):
            self.frames[-1] = self.frames[-1]._replace(source=text[:_LONGEST_MESSAGE])
        else:
            self._take_text(line.rstrip()[:_LONGEST_MESSAGE], number)

    def finish(self) -> None:
        if self.event and self.is_quiet:
            self.event.is_last = True
        elif not self.event and self.printed:
            for event in self.printed:
                event.is_last = event is self.printed[-1]
            self.run.events += self.printed

    @staticmethod
    def _shortened(line: str) -> str:
        hint = _HINT.search(line)
        start = max(0, hint.start() - 200) if hint else 0
        return line[start : start + _LONGEST_LINE // 2] + line[start:][-_LONGEST_LINE // 2 :]

    def _gather_clues(self, line: str) -> None:
        run = self.run
        if "0000 00:00:" in line:
            run.is_tf2 = True
            run.logs_every_failure |= "I0000 00:00:" in line
        elif "Graph execution error" in line or "v2_compat.py" in line:
            run.is_tf2 = True
        if "Queue" in line or "queue_" in line:
            run.has_queues = True

    def _take_listing(self, text: str) -> bool:
        match = _LISTING.fullmatch(text)
        if match and match["arrow"]:
            self.frames[-1] = self.frames[-1]._replace(
                line=int(match["line"]), source=(match["source"] or "").strip()
            )
        self.in_listing = bool(match)
        return self.in_listing

    def _take_tokens(self, line: str, number: int, wants_source: bool) -> bool:
        """A line has several if the paste lost its line breaks, or if threads wrote at once."""
        tokens = [each for each in _TOKEN.finditer(line) if _is_real(each, wants_source)]
        in_message = False
        for token, following in zip(tokens, [*tokens[1:], None]):
            name = token.lastgroup
            if name in ("reported", "runner", "logged", "raised", "retraced"):
                # A message may quote other errors; only a stack ends it.
                stacks = (t for t in tokens if t.lastgroup in ("traceback", "built", "frame"))
                end = next((t.start() for t in stacks if t.start() > token.start()), len(line))
                if not (in_message and self.takes_text):
                    self._take_error(token, line[token.end() : end][:_LONGEST_MESSAGE], number)
                in_message = True
            elif name == "frame":
                if token is tokens[0]:
                    self._learn_margin(line[: token.start()])
                rest = line[token.end() : following.start() if following else None].strip(" *`")
                source, *message = re.split(r"Node: '[^']*' ", rest[:_LONGEST_MESSAGE], maxsplit=1)
                source = re.sub(r"\s(?:\w+\.)+$| \^{3,}.*", "", source)
                if message:
                    self._take_text(message[0], number)
                self._add(Frame(token["path"], int(token["line"]), token["function"] or "", source))
                self.wants_source = not rest and not following
            elif name == "call":
                called = token["called"].replace(".__init__", "").rpartition(".")[2]
                self.run.calls.setdefault(called, Frame(token["caller"], int(token["call_line"])))
                self.takes_text = False
            else:
                self._take_heading(token, number)
        if tokens:
            self._take_progress(line, tokens[-1].end())
        return bool(tokens)

    def _take_progress(self, line: str, last_token_end: int) -> None:
        """Training steps share a line with an error, if the paste lost its line breaks."""
        self.run.has_steps = self.run.has_steps or bool(_STEP.search(line))
        if self.event and not self.event.stack and _STEP.search(line, last_token_end):
            self.is_quiet = False

    def _take_heading(self, token: re.Match[str], number: int) -> None:
        name, event = token.lastgroup, self.event
        self.is_quiet = False
        if name == "traceback":
            self._learn_margin(token.string[: token.start()])
            # Threads that write at once may start a traceback in the middle of another.
            self.frames = self.stack = self.stack if self.in_traceback and self.in_thread else []
            self.in_traceback, self.takes_text = True, False
        elif name == "thread":
            self.in_thread, self.takes_text = True, False
        elif name == "ignored":
            self.is_ignored, self.takes_text = token.group().startswith("Exception ig"), False
        elif name == "chained" and event:
            event.is_handled, self.takes_text = True, False
            self.in_thread = event.in_thread
        elif name == "built":
            self.frames = []
            if event is None:  # the paste starts here
                self.event = event = Event(Origin.PRINTED, "", "", number)
            if "defined here" not in token.group() or not event.built:
                event.built = self.frames
            self.takes_text &= "(most recent" in token.group()

    def _take_error(self, token: re.Match[str], message: str, number: int) -> None:
        name, earlier = token.lastgroup, self.event
        if name == "raised" and re.match(r"in (?:user|converted) code", message):
            return  # AutoGraph goes on with the stack, and ends it with the true message
        if name == "raised":
            self._raise(token["kind"], message, number)
            if earlier and self.event and "see above" in token.group():
                self.event.stack, self.event.built = earlier.stack, earlier.built
                self.event.in_thread = earlier.in_thread
        elif name == "logged":
            kind = _STATUSES.get(re.sub("[ _]", "", token["status"]).lower())
            if kind:
                self._open(Event(Origin.LOGGED, kind, message, number))
        elif name == "retraced":
            self._open(Event(Origin.REPORTED, "", token.group() + message, number))
        else:
            event = Event(Origin.REPORTED, token["reported_as"] or "", message, number)
            event.by_runner = name == "runner"
            self._open(event)

    def _take_whole(self, text: str, number: int) -> bool:
        """What counts only as a line of its own."""
        bare = _BARE_EXCEPTION.fullmatch(text)
        if bare and self.stack:
            self._raise(bare["kind"], "", number)
            return True
        match = _OTHER_FRAME.fullmatch(text)
        if match:
            line = match["line"] or match["cell_line"]
            path = match["path"] or f"Cell {match['cell']}"
            self._add(Frame(path, int(line) if line else None, match["function"] or ""))
            self.in_listing = self.wants_source = True
        return bool(match)

    def _take_text(self, line: str, number: int) -> None:
        text = line.strip()
        if _DETAIL.match(text) is None:
            self.is_quiet &= self.takes_text and bool(self.event and self.event.stack)
            self.run.has_steps = self.run.has_steps or bool(_STEP.search(text))
        if self.takes_text and self.event:
            lines = self.event.lines
            self.takes_text = len(lines) < _MOST_MESSAGE_LINES and not _LOG_RECORD.search(text)
            if self.takes_text and text.strip("^~") and not text.startswith("Node: '"):
                lines.append(line)
        elif text and not (self.event or self.in_traceback or _LOG_RECORD.search(text)):
            self.printed.append(Event(Origin.PRINTED, "", text, number))
            del self.printed[:-_MOST_PRINTED]

    def _learn_margin(self, before: str) -> None:
        if before.strip() and not re.search("Error|Exception|`", before):
            self.margin = (self.margin * (not self.in_traceback) + before.rstrip()).translate(
                _ZEROS
            )

    def _add(self, frame: Frame) -> None:
        if self.frames is self.stack:
            self.takes_text = False
        self.frames.append(frame)
        del self.frames[_MOST_FRAMES // 2 : -_MOST_FRAMES // 2]

    def _raise(self, kind: str, message: str, number: int) -> None:
        event = Event(Origin.RAISED, kind, message, number)
        event.stack, event.in_thread = self.stack, self.in_thread
        self._open(event)
        self.run.has_died |= bool(event.stack) and not event.in_thread
        self.frames = self.stack = []
        self.in_traceback = self.in_thread = self.is_ignored = False

    def _open(self, event: Event) -> None:
        if not (self.is_ignored and event.origin is Origin.RAISED):  # in a destructor, at exit
            self.run.add(event)
        self.event = event
        self.takes_text = self.is_quiet = True


def _is_real(token: re.Match[str], wants_source: bool) -> bool:
    """Not source code that names an exception, nor a metric such as `Error: 0.3`."""
    if token.lastgroup != "raised":
        return True
    before = token.string[max(0, token.start() - 200) : token.start()]
    if re.search(r"\bexcept\b" + (r"|\braise\b|[\"'#]" if wants_source else ""), before):
        return False
    if token["kind"] in ("Error", "Exception"):
        return wants_source or bool(re.fullmatch(r"(?:\w+\.)+", before))
    return wants_source or not re.match(r"\d*\.\d", token.string[token.end() : token.end() + 40])
