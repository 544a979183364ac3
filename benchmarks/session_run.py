"""What watching adds to one `Session.run`, beside a plain session and tfdbg's wrapper."""

import argparse
import time

import tensorflow.compat.v1 as tf
from rounds import compare
from tensorflow.python.client.session import BaseSession
from tensorflow.python.debug.wrappers import framework

import tfdoctor

RUNS_PER_ROUND = 20


def session_methods():
    return {name: value for name, value in vars(BaseSession).items() if callable(value)}


def put_in_place(methods):
    for name, method in methods.items():
        setattr(BaseSession, name, method)


UNPATCHED = session_methods()


class PassingThrough(framework.BaseDebugWrapperSession):
    """The cheapest that a tfdbg wrapper can be: it inspects nothing."""

    def on_session_init(self, request):
        return framework.OnSessionInitResponse(framework.OnSessionInitAction.PROCEED)

    def on_run_start(self, request):
        return framework.OnRunStartResponse(framework.OnRunStartAction.NON_DEBUG_RUN, [])

    def on_run_end(self, request):
        return framework.OnRunEndResponse()


def smallest():
    return tf.constant(1), None


def training_step():
    x = tf.placeholder(tf.float32, [1, 4])
    loss = tf.reduce_sum(tf.square(tf.matmul(x, tf.Variable(tf.ones([4, 4])))))
    return [loss, tf.train.GradientDescentOptimizer(0.01).minimize(loss)], {x: [[1, 2, 3, 4]]}


def large_graph():
    """The fetch depends on every op. They fold to a constant, so any work for each would show."""
    total = tf.constant(1.0)
    while tf.get_default_graph().version < 50_000:
        total = tf.add_n([tf.identity(total) for _ in range(500)]) / 500
    return total, None


def measure(build, rounds):
    with tf.Graph().as_default() as graph, tf.Session() as session:
        fetches, feeds = build()
        tfdoctor.watch(session).run(tf.global_variables_initializer())
        session.run(fetches, feeds)
        patched = session_methods()

        def variant(methods, runner):
            def seconds_per_run():
                put_in_place(methods)  # one session for all, with the same threads and memory
                for _ in range(RUNS_PER_ROUND // 2):  # Python must adapt to the new methods
                    runner.run(fetches, feeds)
                started = time.process_time()
                for _ in range(RUNS_PER_ROUND):
                    runner.run(fetches, feeds)
                return (time.process_time() - started) / RUNS_PER_ROUND

            return seconds_per_run

        variants = {
            "plain": variant(UNPATCHED, session),
            "plain again": variant(UNPATCHED, session),
            "tfdoctor": variant(patched, session),
            "tfdbg": variant(UNPATCHED, PassingThrough(session)),
        }
        compare(f"{build.__name__} ({graph.version} ops)", variants, rounds, "us", 1e6)
        put_in_place(patched)


if __name__ == "__main__":
    graphs = {build.__name__: build for build in (smallest, training_step, large_graph)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=400)
    parser.add_argument("--graph", choices=graphs, action="append")
    args = parser.parse_args()
    tf.disable_v2_behavior()
    print("TensorFlow", tf.__version__)
    for name in args.graph or graphs:
        measure(graphs[name], args.rounds)
