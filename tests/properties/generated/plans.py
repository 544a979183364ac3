"""Draws a correct program as a flat list of steps. In their code, `$name` is a Python variable."""

import itertools
import re
from typing import NamedTuple

GLOBAL = "tf.global_variables_initializer()"
LOCAL = "tf.local_variables_initializer()"
TABLES = "tf.tables_initializer()"
_NAME = r"\$(\w+)"


class Step(NamedTuple):
    code: str
    slips: tuple = ()  # what a careless hand might write instead

    @property
    def opens(self):
        return self.code.endswith(":")

    @property
    def defines(self):
        return re.findall(rf"(?m)(?:^|as ){_NAME}(?= =|:$)", self.code)

    @property
    def reads(self):
        rest = re.sub(r"(?m)^\$\w+ =|as \$\w+:$", "", self.code)
        return sorted(set(re.findall(_NAME, rest)))


END = Step("")  # of the innermost `with` block


class Output(NamedTuple):
    """Something to fetch."""

    name: str
    feeds: tuple = ()
    is_number: bool = True
    is_finite: bool = False


def draw_plan(chance):
    numbers = itertools.count(1)
    first, second = _Graph(chance, numbers), _Graph(chance, numbers)
    steps = first.plan(may_be_default=True)
    if chance.random() < 0.7:
        return steps
    if chance.random() < 0.3:
        return [*steps, Step("tf.reset_default_graph()"), *second.plan(may_be_default=True)]
    others = second.plan(may_be_default=bool(first.graph))
    runs = chance.sample([steps[first.built :], others[second.built :]], 2)
    return steps[: first.built] + others[: second.built] + runs[0] + runs[1]


class _Graph:
    """The building of one graph, and the sessions that run it."""

    def __init__(self, chance, numbers):
        self.chance = chance
        self.numbers = numbers
        self.steps = []
        self.outputs = []
        self.variables = []
        self.needs = {}  # each whole initializer -> ops that do the same, or None
        self.iterators = []
        self.has_queues = False
        self.graph = self.saver = None
        self.built = 0  # after so many steps, another graph's may come between

    def plan(self, may_be_default):
        if not may_be_default or self.maybe(0.2):
            self.graph = self.define("graph", "tf.Graph()")
            self.add(f"with {self.graph}.as_default():")
        parts = [self.variable, self.local, self.metric, self.table, self.iterator]
        parts += [self.queue, self.queue, self.optimizer, self.placeholder, self.variable]
        for _ in range(self.chance.randint(1, 4)):
            self.pick(*parts)()
        if self.variables and self.maybe(0.4):
            self.saver = self.define("saver", "tf.train.Saver()")
        if self.maybe(0.2):
            self.managed_session()
        else:
            self.plain_sessions()
        return self.steps

    def pick(self, *choices):
        return self.chance.choice(choices)

    def maybe(self, probability):
        return self.chance.random() < probability

    def add(self, code, *slips):
        self.steps.append(Step(code, slips))

    def fresh(self, stem):
        return f"${stem}{next(self.numbers)}"

    def define(self, stem, *values):
        name = self.fresh(stem)
        self.add(f"{name} = {self.pick(*values)}")
        return name

    def need(self, initializer, own_op=None):
        known = self.needs.get(initializer, [])
        self.needs[initializer] = None if known is None or not own_op else [*known, own_op]

    def offer(self, number, feeds=(), is_finite=False):
        """A scalar to fetch, which may build on an earlier one."""
        earlier = [each for each in self.outputs if each.is_number]
        if earlier and self.maybe(0.4):
            other = self.pick(*earlier)
            number, feeds = f"{number} + {other.name}", feeds + other.feeds
        self.outputs.append(Output(self.define("out", number), feeds, is_finite=is_finite))

    def variable(self):
        label = f"'w{next(self.numbers)}'"
        name = self.define(
            "weight",
            "tf.Variable(1.0)",
            f"tf.Variable(tf.random_normal([]), name={label})",
            f"tf.get_variable({label}, [])",
            f"tf.get_variable({label}, initializer=2.0, use_resource=True)",
        )
        self.variables.append(name)
        self.need(GLOBAL, f"{name}.initializer")
        self.offer(f"{name} * 2.0")

    def local(self):
        name = self.define(
            "tally",
            "tf.Variable(0.0, trainable=False, collections=[tf.GraphKeys.LOCAL_VARIABLES])",
            f"tf.get_local_variable('t{next(self.numbers)}', initializer=0.0)",
        )
        self.need(LOCAL, f"{name}.initializer")
        self.offer(f"tf.assign_add({name}, 1.0)")

    def metric(self):
        name = self.define("metric", "tf.metrics.mean([1.0, 2.0])", "tf.metrics.accuracy([1], [1])")
        self.need(LOCAL)
        self.offer(f"tf.identity({name}[{self.pick(0, 1)}])")

    def new_table(self):
        pairs = "tf.lookup.KeyValueTensorInitializer([1, 2], [3.0, 4.0])"
        name = self.define("table", f"tf.lookup.StaticHashTable({pairs}, 0.0)")
        self.need(TABLES, f"{name}.initializer")
        return name

    def table(self):
        self.offer(f"{self.new_table()}.lookup(tf.constant(1))")

    def iterator(self):
        data = self.define("data", "tf.data.Dataset.from_tensor_slices([1.0, 2.0] * 20)")
        kind = self.pick("initializable", "initializable", "one_shot")
        name = self.define("iterator", f"tf.data.make_{kind}_iterator({data})")
        if kind == "initializable":
            self.iterators.append(f"{name}.initializer")
        self.offer(f"{name}.get_next()", is_finite=True)

    def queue(self):
        self.has_queues = True
        epochs = self.pick(None, 2)
        if epochs:
            self.need(LOCAL)
            item = self.define(
                "item",
                "tf.train.range_input_producer(30, num_epochs=2).dequeue()",
                "tf.train.slice_input_producer([tf.range(30)], 2)[0]",
            )
        elif self.maybe(0.6):
            item = self.define("item", "tf.train.range_input_producer(30).dequeue()")
        else:
            queue = self.define("queue", "tf.FIFOQueue(4, tf.int32, shapes=[[]])")
            runner = f"tf.train.QueueRunner({queue}, [{queue}.enqueue(1)])"
            self.add(f"tf.train.add_queue_runner({runner})", runner)
            item = self.define("item", f"{queue}.dequeue()")
        if self.maybe(0.2):
            item = self.define("item", f"{self.new_table()}.lookup({item})")
        if self.maybe(0.6):
            item = self.define(
                "batch",
                f"tf.train.batch([{item}], 2, capacity=4)",
                f"tf.train.shuffle_batch([{item}], 2, capacity=8, min_after_dequeue=2)",
            )
        self.offer(f"tf.reduce_sum(tf.cast({item}, tf.float32))", is_finite=bool(epochs))

    def optimizer(self):
        self.variable()
        loss = self.outputs[-1]
        kind = self.pick("Adam", "Adagrad", "GradientDescent")
        weights = f"var_list=[{self.variables[-1]}]"
        name = self.define(
            "train", f"tf.train.{kind}Optimizer(0.1).minimize({loss.name}, {weights})"
        )
        if kind != "GradientDescent":
            self.need(GLOBAL)
        self.outputs.append(Output(name, loss.feeds, is_number=False))

    def placeholder(self):
        if self.maybe(0.25):
            self.offer(self.define("rate", "tf.placeholder_with_default(1.0, [])") + " * 3.0")
        else:
            name = self.define("x", "tf.placeholder(tf.float32, [])")
            self.offer(f"{name} * 3.0", (name,))

    def managed_session(self):
        sess = self.fresh("sess")
        opener = self.pick(
            "tf.train.MonitoredSession()",
            "tf.train.MonitoredTrainingSession()",
            "tf.train.SingularMonitoredSession()",
            "tf.train.Supervisor().managed_session()",
        )
        self.add(f"with {opener} as {sess}:")
        for op in self.iterators:
            self.add(f"{sess}.run({op})")
        self.uses(sess, is_default=False)
        self.steps += [END] * (2 if self.graph else 1)

    def plain_sessions(self):
        style = self.pick("with", "with", "close", "interactive", "as_default")
        is_final = self.maybe(0.1)
        is_early = is_final or self.maybe(0.4) or (self.graph and style in ("close", "as_default"))
        initializers = {whole: self.initializer(whole, is_early) for whole in self.needs}
        if is_final:
            self.add("tf.get_default_graph().finalize()")
        self.steps += [END] * bool(self.graph)
        self.built = len(self.steps)
        self.session(style, initializers, restores=False)
        if self.maybe(0.8 if self.saver else 0.1):
            self.session(style, initializers, restores=bool(self.saver))

    def initializer(self, whole, is_early):
        own, code = self.needs[whole], whole
        if own and self.maybe(0.3):
            code = own[0] if len(own) == 1 else f"tf.group({', '.join(own)})"
        elif own and whole == GLOBAL and self.maybe(0.3):
            code = f"tf.variables_initializer([{', '.join(self.variables)}])"
        return self.define("init", code) if is_early else code

    def session(self, style, initializers, restores):
        sess = self.fresh("sess")
        opening = {
            "with": f"with tf.Session(%s) as {sess}:",
            "interactive": f"{sess} = tf.InteractiveSession(%s)",
        }.get(style, f"{sess} = tf.Session(%s)")
        if self.graph:
            self.add(opening % f"graph={self.graph}", opening % "")
        else:
            self.add(opening % "")
        if style == "as_default":
            self.add(f"with {sess}.as_default():")
        is_default = style != "close"
        skips_global = restores and self.maybe(0.6)
        ops = [op for whole, op in initializers.items() if whole != GLOBAL or not skips_global]
        self.initialize(sess, ops + self.iterators, is_default)
        path = f"'./{(self.saver or '$')[1:]}.ckpt'"
        if restores:
            self.add(f"{self.saver}.restore({sess}, {path})")
        ending = self.start_threads(sess) if self.has_queues else []
        self.uses(sess, is_default)
        if self.saver and not restores:
            self.add(f"{self.saver}.save({sess}, {path}, write_meta_graph=False)")
        self.steps += ending + [END] * (style in ("with", "as_default"))
        if style != "with":
            self.add(f"{sess}.close()")

    def initialize(self, sess, ops, is_default):
        self.chance.shuffle(ops)
        if len(ops) > 1 and self.maybe(0.3):
            together = self.pick(f"{sess}.run([%s])", f"for op in [%s]:\n    {sess}.run(op)")
            self.add(together % ", ".join(ops), together % ", ".join(ops[1:]))
            return
        for op in ops:
            run = f"{op}.run()" if is_default and self.maybe(0.3) else f"{sess}.run({op})"
            if op == GLOBAL and self.maybe(0.4):
                probe = f"{sess}.run({self.pick(*self.variables)})"
                caught = self.pick("tf.errors.FailedPreconditionError", "Exception")
                run = self.pick(
                    f"try:\n    {probe}\nexcept {caught}:\n    {run}",
                    f"try:\n    {probe}\n    ready = True\nexcept {caught}:\n    ready = False\n"
                    f"if not ready:\n    {run}",
                    f"for each in tf.global_variables():\n    {sess}.run(each.initializer)",
                    f"for each in tf.global_variables():\n    each.load(1.0, {sess})",
                    f"if len({sess}.run(tf.report_uninitialized_variables())):\n    {run}",
                )
            self.add(run, op, *(f"{sess}.run({other})" for other in (GLOBAL, LOCAL) if other != op))

    def start_threads(self, sess):
        """Returns the steps that end them."""
        coord = self.define("coord", "tf.train.Coordinator()")
        start = f"tf.train.start_queue_runners({self.pick('', 'sess=')}{sess}, coord={coord})"
        runners = f"{sess}.graph.get_collection(tf.GraphKeys.QUEUE_RUNNERS)"
        create = f"runner.create_threads({sess}, {coord}, daemon=True, start=True)"
        by_hand = f"[thread for runner in {runners} for thread in {create}]"
        threads = self.define("threads", start, start, by_hand)
        return [Step(f"{coord}.request_stop()"), Step(f"{coord}.join({self.pick(threads, '')})")]

    def uses(self, sess, is_default):
        for output in self.chance.sample(self.outputs, self.chance.randint(1, len(self.outputs))):
            feeds = ", ".join(f"{name}: 1.0" for name in sorted(set(output.feeds)))
            fed = f"feed_dict={{{feeds}}}" if feeds else ""
            method = f"{output.name}.{'eval' if output.is_number else 'run'}"
            fetch = self.pick(output.name, f"[{output.name}]", f"{{'value': {output.name}}}")
            run = f"{sess}.run({fetch}{', ' * bool(fed)}{fed})"
            slips = [f"{method}({fed})", f"for _ in range(2):\n    {output.name} = {run}"]
            if feeds:
                slips += [f"{sess}.run({fetch})", run.replace("1.0", "tf.constant(1.0)")]
            if is_default and self.maybe(0.3):
                run = f"{method}({fed})"
            if output.is_finite and self.maybe(0.15):
                drain = f"try:\n    while True:\n        {run}\n"
                self.add(
                    f"{drain}except tf.errors.OutOfRangeError:\n    pass", f"while True:\n    {run}"
                )
                return
            ways = ["%s", "print(%s)", "for _ in range(3):\n    %s", "[%s for _ in range(2)]"]
            self.add(self.pick(*ways) % run, *slips)
