"""Refuses to run JAX in a forked process. Its threads stayed in the parent, so it would hang."""

import os
import sys

from jaxdag._errors import JaxdagError


def require_own_back_end() -> None:
    if _is_inherited:
        raise JaxdagError(
            "this job needs JAX, which cannot run in a process that was forked after JAX had "
            "started; use multiprocessing.get_context('spawn') or 'forkserver', or threads"
        )


def has_back_end() -> bool:
    """JAX has no public way to ask this without starting one."""
    return bool(getattr(sys.modules.get("jax._src.xla_bridge"), "_backends", None))


def _has_one_thread() -> bool:
    import psutil

    return psutil.Process().num_threads() == 1


def _note_fork() -> None:
    global _is_inherited
    _is_inherited = has_back_end()


# A worker may import jaxdag only after the fork. A back end of its own would have threads.
_is_inherited = has_back_end() and _has_one_thread()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_note_fork)
