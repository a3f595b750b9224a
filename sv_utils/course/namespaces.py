"""Find what a learner's function uses from the notebook, and put something else there a while."""

import dis
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from inspect import iscode, isfunction
from typing import Any


def globals_used(function: Callable[..., Any]) -> set[str]:
    """The global names that it reads, itself or through other functions of its notebook."""
    names: set[str] = set()
    codes = [function.__code__] if isfunction(function) else []
    while codes:
        code = codes.pop()
        codes += filter(iscode, code.co_consts)
        read = {step.argval for step in dis.get_instructions(code) if step.opname == "LOAD_GLOBAL"}
        for helper in map(function.__globals__.get, read - names):
            if isfunction(helper) and helper.__globals__ is function.__globals__:
                codes.append(helper.__code__)
        names |= read
    return names


@contextmanager
def replaced(namespace: dict[str, Any], values: dict[str, Any]) -> Iterator[None]:
    before = {name: namespace[name] for name in values if name in namespace}
    namespace.update(values)
    try:
        yield
    finally:
        for name in values.keys() - before.keys():
            del namespace[name]
        namespace.update(before)
