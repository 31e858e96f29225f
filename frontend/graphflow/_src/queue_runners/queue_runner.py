"""QueueRunner: threads that keep a queue full."""

from __future__ import annotations

import functools
import math
import threading
import weakref
from collections.abc import Callable, Iterable

import numpy as np

from graphflow._src.core import defaults
from graphflow._src.core.defaults import Runner
from graphflow._src.core.scopes import GraphKeys, add_to_collection
from graphflow._src.core.session import Session
from graphflow._src.core.tensor import Operation, Tensor
from graphflow._src.ops.queues import QueueBase
from graphflow._src.queue_runners.coordinator import Coordinator
from graphflow_backends.host.inputs.queues import Queue
from graphflow_backends.runtime.pumps import Pump
from graphflow_format import errors
from graphflow_format.ir.program import Program


def _repeatable(sess: Session, op: Operation | Tensor) -> Callable[[], object]:
    """Each thread has a plan of its own, so that none waits for another's turn in a segment."""
    if not isinstance(op, Operation):
        return functools.partial(sess.run, op)
    program = Program(sess.graph.nodes, targets=(sess.graph.as_graph_element(op).index,))
    pump = Pump.of(program, sess.runtime)
    return pump.run if pump else functools.partial(sess.runtime.plan(program).run, ())


def _for_consumers(error: Exception, sess: Session) -> errors.OpError:
    """A runner's failure, as the error that those who wait on its queue get."""
    if not isinstance(error, errors.OpError):
        failure = errors.UnknownError.because(f"{type(error).__name__}: {error}")
        failure.__cause__ = error
        return failure
    local = (x.op.name for x in sess.graph.get_collection(GraphKeys.LOCAL_VARIABLES))
    node = error.node_def
    if isinstance(error, errors.FailedPreconditionError) and node and node.name in local:
        error.message = (
            f"Attempting to use uninitialized value {node.name}, a local variable. Run"
            " tf.local_variables_initializer() before tf.train.start_queue_runners()."
        )
    return error


class QueueRunner:
    """Runs each of `enqueue_ops` again and again, in a thread of its own.

    The last thread to run out of input closes the queue. One that fails closes it at once, and
    whoever then finds it empty gets that error.
    """

    def __init__(
        self,
        queue: QueueBase | None = None,
        enqueue_ops: Iterable[Operation | Tensor] | None = None,
        close_op: Operation | None = None,
        cancel_op: Operation | None = None,
        queue_closed_exception_types: tuple[type[errors.OpError], ...] | None = None,
        queue_runner_def: None = None,
        import_scope: None = None,
    ) -> None:
        if queue_runner_def is not None or import_scope is not None:
            raise NotImplementedError("A QueueRunner cannot be made from a QueueRunnerDef")
        self.enqueue_ops = list(enqueue_ops or ())
        if queue is None or not self.enqueue_ops:
            raise ValueError("Must provide queue and enqueue_ops.")
        self.queue, self.name = queue, queue.name
        self.close_op = queue.close() if close_op is None else close_op
        self.cancel_op = queue.close(True) if cancel_op is None else cancel_op
        self.queue_closed_exception_types = queue_closed_exception_types or (
            errors.OutOfRangeError,
        )
        self.exceptions_raised: list[Exception] = []
        self._running: weakref.WeakKeyDictionary[Session, int] = weakref.WeakKeyDictionary()
        self._lock = threading.Lock()

    def create_threads(
        self,
        sess: Session,
        coord: Coordinator | None = None,
        daemon: bool = False,
        start: bool = False,
    ) -> list[threading.Thread]:
        """A thread for each enqueue op, or none if they are running in this session already."""
        handle = np.array(sess.run(self.queue.queue_ref), object)
        queue = sess.runtime.store.find(handle, Queue)
        with self._lock:
            if self._running.get(sess):
                return []
            self._running[sess], self.exceptions_raised = len(self.enqueue_ops), []
        threads = [
            threading.Thread(
                None,
                self._run,
                f"QueueRunnerThread-{self.name}-{getattr(op, 'name', op)}",
                (sess, queue, op, coord),
                daemon=daemon,
            )
            for op in self.enqueue_ops
        ]
        for thread in threads:
            if coord is not None:
                coord.register_thread(thread)
            if start:
                thread.start()
        if coord is not None:
            coord.call_on_stop(functools.partial(self._cancel, sess, queue))
        return threads

    def _cancel(self, sess: Session, queue: Queue, error: BaseException | None) -> None:
        queue.close(True, _for_consumers(error, sess) if isinstance(error, Exception) else None)
        if not sess.runtime.closed:
            sess.run(self.cancel_op)

    def _run(
        self, sess: Session, queue: Queue, op: Operation | Tensor, coord: Coordinator | None
    ) -> None:
        queue.has_producer, exhausted = True, False
        try:
            # Waiting for room is a runner's job, so the session's timeout is not for it.
            with sess.runtime.waits.limited_to(math.inf):
                run = _repeatable(sess, op)
                while not (sess.runtime.closed or (coord and coord.should_stop())):
                    run()
        except self.queue_closed_exception_types:
            exhausted = True
        except Exception as error:
            dismissed = isinstance(error, errors.CancelledError) and queue.closed
            if not (dismissed or sess.runtime.closed):
                failure = _for_consumers(error, sess)
                if coord is None:
                    self.exceptions_raised.append(error)
                else:
                    coord.request_stop(error)
                queue.close(True, failure)
        finally:
            with self._lock:
                self._running[sess] -= 1
                last = not self._running[sess]
        if exhausted and last:
            try:
                sess.run(self.close_op)
            except (RuntimeError, errors.OpError):
                if not sess.runtime.closed:
                    raise


def add_queue_runner(qr: QueueRunner, collection: str = GraphKeys.QUEUE_RUNNERS) -> None:
    """Register a runner in the default graph, for `start_queue_runners`."""
    add_to_collection(collection, qr)


def start_queue_runners(
    sess: Runner | None = None,
    coord: Coordinator | None = None,
    daemon: bool = True,
    start: bool = True,
    collection: str = GraphKeys.QUEUE_RUNNERS,
) -> list[threading.Thread]:
    """Start the threads of each runner in the session's graph, and give them."""
    sess = defaults.get_default_session() if sess is None else sess
    if sess is None:
        raise ValueError("There is no default session: pass one to start_queue_runners")
    if type(sess).__name__ in ("MonitoredSession", "SingularMonitoredSession"):
        return []  # which has started them
    if not isinstance(sess, Session):
        raise TypeError(f"sess must be a tf.Session, not {type(sess).__name__}")
    with sess.graph.as_default():
        return [
            thread
            for runner in sess.graph.get_collection(collection)
            for thread in runner.create_threads(sess, coord=coord, daemon=daemon, start=start)
        ]
