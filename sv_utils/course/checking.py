"""Check a learner's function on several cases, and say what went wrong."""

import ast
import inspect
import math
import sys
import traceback
from collections.abc import Callable, Sequence
from copy import deepcopy
from dataclasses import dataclass
from html import escape
from importlib import import_module
from itertools import count
from numbers import Real
from pkgutil import iter_modules
from typing import Any, NamedTuple
from unicodedata import normalize

import numpy as np

from sv_utils.course import exercises
from sv_utils.errors import InputError

_MOST_STEPS = 1_000_000


class Case(NamedTuple):
    arguments: tuple[Any, ...]
    expected: Any
    why: str


@dataclass
class Exercise:
    solution: Callable[..., Any]
    cases: Sequence[Case]
    hints: Sequence[str]

    def source(self, with_body: bool = True) -> str:
        """The solution, or its starter, as a learner would write it: with no type annotations."""
        text = inspect.getsource(self.solution)
        node: Any = ast.parse(text).body[0]
        lines = text.splitlines()
        end = None if with_body else node.body[0].end_lineno
        header = f"def {node.name}({', '.join(inspect.signature(self.solution).parameters)}):"
        body = lines[node.body[0].lineno - 1 : end]
        return "\n".join([header, *body] + ["    ...  # your code here"] * (not with_body))


_EXERCISES: dict[str, Exercise] = {}


def exercise[Function: Callable[..., Any]](
    *cases: Case, hints: Sequence[str]
) -> Callable[[Function], Function]:
    """Mark a function as the solution of the exercise with its name."""

    def register(solution: Function) -> Function:
        _EXERCISES[solution.__name__] = Exercise(solution, cases, hints)
        return solution

    return register


def all_exercises() -> dict[str, Exercise]:
    for module in iter_modules(exercises.__path__):
        import_module(f"{exercises.__name__}.{module.name}")
    return _EXERCISES


def check(function: Callable[..., Any], name: str | None = None) -> Feedback:
    """Run the learner's function on the cases of the exercise with the same name."""
    name = name or getattr(function, "__name__", "")
    if name not in all_exercises():
        raise InputError(
            f"No exercise is named {name!r}. Give check the function itself, with its first name."
        )
    task, failures, unanswered = _EXERCISES[name], [], 0
    for case in task.cases:
        expected = _short(case.expected)
        try:
            result = _call(function, deepcopy(case.arguments))  # it may change its arguments
            if _same(result, case.expected):
                continue
            unanswered += result is None
            outcome = f"gave      {_short(result)}"
            if normalize("NFC", _short(result)) == normalize("NFC", expected):  # they look alike
                outcome, expected = f"gave      {ascii(result)}", ascii(case.expected)
            if isinstance(result, bytes) and isinstance(case.expected, str):
                outcome += " (that is bytes: .decode() makes text of it)"
        except _Endless:
            outcome = "did not finish. Is there a loop that never ends?"
        except Exception as error:
            outcome = f"raised    {type(error).__name__}: {error}"
            if line := traceback.extract_tb(error.__traceback__)[-1].line:
                outcome += f"\n  at        {line}"
        call = f"{name}({', '.join(map(_short, case.arguments))})"
        failures.append(f"{call}\n  {outcome}\n  expected  {expected}\n  why       {case.why}")
    started = unanswered < sum(case.expected is not None for case in task.cases)
    return Feedback(task, failures, started)


class _Endless(BaseException):
    """Not an `Exception`, so that the learner's own `except` lets it through."""


def _call(function: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
    """Count the lines that run, and stop a loop that never ends before it hangs the notebook."""
    steps, earlier = count(), sys.gettrace()

    def trace(*_: Any) -> Any:
        if next(steps) > _MOST_STEPS:
            raise _Endless
        return trace

    sys.settrace(trace)
    try:
        return function(*arguments)
    finally:
        sys.settrace(earlier)


def _same(result: Any, expected: Any) -> bool:
    result, expected = (v.tolist() if hasattr(v, "tolist") else v for v in (result, expected))
    if isinstance(expected, float):
        return isinstance(result, Real) and math.isclose(
            result, expected, rel_tol=1e-6, abs_tol=1e-9
        )
    if isinstance(expected, list | tuple):
        is_alike = isinstance(result, list | tuple) and len(result) == len(expected)
        return is_alike and all(map(_same, result, expected, strict=True))
    return bool(result == expected)


def _short(value: Any) -> str:
    value = value.item() if isinstance(value, np.generic) else value
    text = getattr(value, "__qualname__", None) or repr(value)
    return text if len(text) <= 200 else text[:200] + "…"


@dataclass(repr=False)
class Feedback:
    exercise: Exercise
    failures: list[str]
    started: bool

    @property
    def passed(self) -> bool:
        return not self.failures

    def _parts(self) -> tuple[str, str, str]:
        """A colour, a verdict and the details."""
        total = len(self.exercise.cases)
        if self.passed:
            return "#009E73", f"✓ All {total} cases pass.", ""
        if not self.started:
            return (
                "#999999",
                "○ Not solved yet: the function has no result. "
                "Write it, with a return, and run again.",
                "",
            )
        return (
            "#D55E00",
            f"✗ {len(self.failures)} of {total} cases fail.",
            "\n\n".join(self.failures),
        )

    def __repr__(self) -> str:
        return "\n\n".join(filter(None, self._parts()[1:]))

    def _repr_html_(self) -> str:
        def code(text: str) -> str:
            return (
                f'<pre style="white-space:pre-wrap;margin:.4em 0">{escape(text)}</pre>'
                if text
                else ""
            )

        colour, verdict, details = self._parts()
        folded = {
            f"Hint {n}": f"<p>{escape(hint)}</p>"
            for n, hint in enumerate(self.exercise.hints, 1)
            if not self.passed
        }
        folded["Our solution"] = code(self.exercise.source())
        return (
            f'<div class="tex2jax_ignore" style="border-left:4px solid {colour};padding:.3em .8em">'
            f"<b>{verdict}</b>{code(details)}"
            + "".join(
                f'<details><summary style="cursor:pointer">{title}</summary>{body}</details>'
                for title, body in folded.items()
            )
            + "</div>"
        )
