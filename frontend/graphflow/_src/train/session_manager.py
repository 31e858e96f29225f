"""SessionManager: makes sessions whose variables are restored, or else initialized."""

from __future__ import annotations

import contextlib
import time
from collections.abc import Callable

import numpy as np

from graphflow._src.core.config import ConfigProto, RunOptions
from graphflow._src.core.graph import Graph, get_default_graph
from graphflow._src.core.session import Session
from graphflow._src.core.tensor import Tensor
from graphflow._src.core.typing import FeedDict, Fetches, StrPath
from graphflow._src.train.checkpoint_state import get_checkpoint_state
from graphflow._src.train.cluster import one_process
from graphflow._src.train.saver import Saver
from graphflow_format.errors import DeadlineExceededError, FailedPreconditionError


def _unready(sess: Session, ready_op: Tensor | None) -> str | None:
    """`ready_op` gives the names of the variables that are not initialized."""
    try:
        names = None if ready_op is None else sess.run(ready_op)
    except FailedPreconditionError as error:
        return error.message
    if names is None or np.asarray(names).dtype != object or not np.size(names):
        return None
    return f"Variables not initialized: {b', '.join(names).decode()}"


class SessionManager:
    """Makes sessions whose variables are restored from a checkpoint, or else initialized."""

    def __init__(
        self,
        local_init_op: Fetches | None = None,
        ready_op: Tensor | None = None,
        ready_for_local_init_op: Tensor | None = None,
        graph: Graph | None = None,
        recovery_wait_secs: float = 30,
        local_init_run_options: RunOptions | None = None,
        local_init_feed_dict: FeedDict | None = None,
    ) -> None:
        if ready_for_local_init_op is not None and local_init_op is None:
            raise ValueError("If you pass a ready_for_local_init_op, also pass a local_init_op")
        self._local_init_op = local_init_op
        self._ready_op = ready_op
        self._ready_for_local_init_op = ready_for_local_init_op
        self._graph = graph or get_default_graph()
        self._recovery_wait_secs = recovery_wait_secs
        self._local_init_run_options = local_init_run_options
        self._local_init_feed_dict = local_init_feed_dict

    def _restore(
        self,
        sess: Session,
        saver: Saver | None,
        folder: StrPath | None,
        prefix: StrPath | None,
        wait_secs: float,
    ) -> bool:
        if folder and prefix:
            raise ValueError(
                "Can not provide both checkpoint_dir and checkpoint_filename_with_path"
            )
        if saver is not None and prefix:
            saver.restore(sess, prefix)
            return True
        if saver is None or not folder:
            return False
        deadline = time.monotonic() + wait_secs
        while (state := get_checkpoint_state(folder)) is None:
            if time.monotonic() >= deadline:
                return False
            time.sleep(self._recovery_wait_secs)
        saver.restore(sess, state.model_checkpoint_path)
        saver.recover_last_checkpoints(state.all_model_checkpoint_paths)
        return True

    def _finish(self, sess: Session) -> str | None:
        """Initialize the local variables. Gives the reason if the model is still not ready."""
        if self._local_init_op is not None:
            if problem := _unready(sess, self._ready_for_local_init_op):
                return problem
            options = self._local_init_run_options
            sess.run(self._local_init_op, self._local_init_feed_dict, options=options)
        return _unready(sess, self._ready_op)

    def prepare_session(
        self,
        master: str,
        init_op: Fetches | None = None,
        saver: Saver | None = None,
        checkpoint_dir: StrPath | None = None,
        checkpoint_filename_with_path: StrPath | None = None,
        wait_for_checkpoint: bool = False,
        max_wait_secs: float = 7200,
        config: ConfigProto | None = None,
        init_feed_dict: FeedDict | None = None,
        init_fn: Callable[[Session], object] | None = None,
    ) -> Session:
        """A session restored from a checkpoint, or else started by `init_op` and `init_fn`."""
        sess = Session(master, self._graph, config)
        with contextlib.ExitStack() as on_failure:
            on_failure.callback(sess.close)
            wait = max_wait_secs if wait_for_checkpoint else 0
            if not self._restore(sess, saver, checkpoint_dir, checkpoint_filename_with_path, wait):
                if init_op is None and not init_fn and self._local_init_op is None:
                    raise RuntimeError(
                        "There is no checkpoint, and no init_op, init_fn or local_init_op"
                    )
                if init_op is not None:
                    sess.run(init_op, init_feed_dict)
                if init_fn:
                    init_fn(sess)
            if problem := self._finish(sess):
                raise RuntimeError(f"Init operations did not make the model ready. {problem}")
            on_failure.pop_all()
        return sess

    def recover_session(
        self,
        master: str,
        saver: Saver | None = None,
        checkpoint_dir: StrPath | None = None,
        checkpoint_filename_with_path: StrPath | None = None,
        wait_for_checkpoint: bool = False,
        max_wait_secs: float = 7200,
        config: ConfigProto | None = None,
    ) -> tuple[Session, bool]:
        """A session, and whether a checkpoint has made it ready."""
        sess, wait = (
            Session(master, self._graph, config),
            max_wait_secs if wait_for_checkpoint else 0,
        )
        restored = self._restore(sess, saver, checkpoint_dir, checkpoint_filename_with_path, wait)
        return sess, not self._finish(sess) and restored

    def wait_for_session(
        self, master: str, config: ConfigProto | None = None, max_wait_secs: float = float("inf")
    ) -> Session:
        """No other process can make a model ready, so this fails at once if it is not.

        With a limit, the error is the DeadlineExceededError that waiting would end in.
        """
        sess = Session(master, self._graph, config)
        if self._finish(sess):
            sess.close()
            problem = one_process("Waiting for a chief")
            timed = max_wait_secs != float("inf")
            raise DeadlineExceededError.because(problem.message) if timed else problem
        return sess
