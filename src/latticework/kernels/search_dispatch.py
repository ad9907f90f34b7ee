"""Lets one source serve both as compiled code and as plain Python.

A built-in task is a named tuple of arrays with methods, and a user's task sits behind an ordinary
object with the same methods. Numba picks the method by the tuple's class, which keeps its disk
cache working. Code that runs both ways may call a `@kernel`, but no `@inner` function.
"""

from collections.abc import Callable
from typing import Any, cast

from numba.extending import overload, register_jitable

from latticework.kernels.jit import _OPTIONS, F


def shared(function: F) -> F:
    """A function that stays plain Python, and is compiled into any kernel that calls it."""
    return cast(F, register_jitable(**_OPTIONS)(function))


def method(name: str) -> Callable[..., Any]:
    """A shared function that calls the method of this name on its first argument."""

    def call(receiver: Any, *arguments: Any) -> Any:
        return getattr(receiver, name)(*arguments)

    def choose(receiver: Any, *arguments: Any) -> Any:
        return getattr(receiver.instance_class, name)

    overload(call, jit_options=_OPTIONS | {"forceinline": True}, strict=False)(choose)
    return call
