"""What watching adds to one `Session.run`, beside a plain session and tfdbg's wrapper."""

import argparse
import itertools
import time
from concurrent.futures import ThreadPoolExecutor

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


def smallest(session):
    one = tf.constant(1)
    return lambda runner: runner.run(one)


def evaluated(session):
    one = tf.constant(1)
    return lambda runner: one.eval(session=runner)


def training_step(session):
    x = tf.placeholder(tf.float32, [1, 4])
    loss = tf.reduce_sum(tf.square(tf.matmul(x, tf.Variable(tf.ones([4, 4])))))
    fetches = {"loss": loss, "train": tf.train.GradientDescentOptimizer(0.01).minimize(loss)}
    return lambda runner: runner.run(fetches, {x: [[1, 2, 3, 4]]})


def changing_fetches(session):
    pairs = itertools.cycle(itertools.combinations([tf.constant(n) for n in range(5)], 2))
    return lambda runner: runner.run(list(next(pairs)))


def queue_pipeline(session):
    """The runner rests on its full queue, as its work would drown that of a run."""
    size = tf.train.range_input_producer(8).size()
    tf.train.start_queue_runners(session, tf.train.Coordinator())
    return lambda runner: runner.run(size)


def in_a_thread(session):
    return smallest(session)


def large_graph(session):
    """The fetch depends on every op. They fold to a constant, so any work for each would show."""
    total = tf.constant(1.0)
    while tf.get_default_graph().version < 50_000:
        total = tf.add_n([tf.identity(total) for _ in range(500)]) / 500
    return lambda runner: runner.run(total)


def measure(build, rounds):
    with tf.Graph().as_default() as graph, tfdoctor.watch(tf.Session()) as session:
        step = build(session)
        session.run(tf.global_variables_initializer())
        step(session)
        patched = session_methods()

        def variant(methods, runner):
            def seconds_per_run():
                put_in_place(methods)  # one session for all, with the same threads and memory
                for _ in range(RUNS_PER_ROUND // 2):  # Python must adapt to the new methods
                    step(runner)
                started = time.process_time()
                for _ in range(RUNS_PER_ROUND):
                    step(runner)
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
        for runner in tf.get_collection(tf.GraphKeys.QUEUE_RUNNERS):
            session.run(runner.cancel_op)


if __name__ == "__main__":
    builds = smallest, evaluated, training_step, changing_fetches, queue_pipeline, in_a_thread
    graphs = {build.__name__: build for build in (*builds, large_graph)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=400)
    parser.add_argument("--graph", choices=graphs, action="append")
    args = parser.parse_args()
    tf.disable_v2_behavior()
    print("TensorFlow", tf.__version__)
    for name in args.graph or graphs:
        if graphs[name] is in_a_thread:
            with tfdoctor.watching(), ThreadPoolExecutor() as pool:
                pool.submit(measure, in_a_thread, args.rounds).result()
        else:
            measure(graphs[name], args.rounds)
