"""Check a learner's function on several cases, and say what went wrong."""

import ast
import inspect
import linecache
import math
import sys
import traceback
from collections import deque
from collections.abc import Callable, Iterable, Iterator, MappingView, Sequence
from copy import deepcopy
from dataclasses import dataclass
from html import escape
from importlib import import_module
from itertools import count, islice
from numbers import Real
from pkgutil import iter_modules
from types import FrameType
from typing import Any, NamedTuple, cast
from unicodedata import normalize

import numpy as np

from sv_utils.course.namespaces import globals_used, replaced
from sv_utils.errors import InputError

_MOST_STEPS = 1_000_000
_MOST_ITEMS = 1_000


class Case(NamedTuple):
    arguments: tuple[Any, ...]
    expected: Any
    why: str


@dataclass
class Exercise:
    solution: Callable[..., Any]
    cases: Sequence[Case]
    hints: Sequence[str]
    why_types_matter: str  # empty if a list, a tuple, a range or a generator will all do

    @property
    def place(self) -> tuple[str, int]:
        """Sorts the exercises in the order of the course."""
        return self.solution.__module__, self.solution.__code__.co_firstlineno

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
    *cases: Case, hints: Sequence[str], why_types_matter: str = ""
) -> Callable[[Function], Function]:
    """Mark a function as the solution of the exercise with its name."""

    def register(solution: Function) -> Function:
        _EXERCISES[solution.__name__] = Exercise(solution, cases, hints, why_types_matter)
        return solution

    return register


def all_exercises() -> dict[str, Exercise]:
    exercises = import_module("sv_utils.course.exercises")  # each lab's file registers its own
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
    task, namespace = _EXERCISES[name], getattr(function, "__globals__", {})
    earlier = {
        used: _EXERCISES[used].solution
        for used in sorted(globals_used(function) & _EXERCISES.keys())
        if _EXERCISES[used].place < task.place
    }

    def run_with_our(names: Iterable[str]) -> Feedback:
        with replaced(namespace, {used: earlier[used] for used in names}):
            return _run_cases(function, name)

    # A fault in an earlier exercise is not this one's, so ours stands in for that function.
    faulty = [used for used in earlier if not check(namespace.get(used, _unwritten), used).passed]
    feedback = run_with_our(faulty)
    feedback.earlier_faults = [
        f"It calls {used}, which does not pass its own check yet. Go back to {used} first."
        for used in faulty
    ]
    if feedback.failures and earlier and (with_ours := run_with_our(earlier)).passed:
        suspects = [used for used in earlier if run_with_our([*faulty, used]).passed] or earlier
        with_ours.earlier_faults = feedback.earlier_faults + [
            f"It works with our {used}, but not with yours. Compare yours with our solution: "
            "does it change its arguments, or return another type?"
            for used in suspects
            if used not in faulty
        ]
        return with_ours
    return feedback


def _unwritten(*_: Any) -> None:
    """Stands for an exercise whose cell has not been run."""


def _run_cases(function: Callable[..., Any], name: str) -> Feedback:
    task, failures, unanswered = _EXERCISES[name], [], 0
    for case in task.cases:
        expected, why = _short(case.expected), case.why
        try:
            given, result = _call(function, case)
            if _same(result, case.expected):
                if not task.why_types_matter or _same_types(given, case.expected):
                    continue
                result = given
                why = f"The values are right, but not their type. {task.why_types_matter}"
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
            # Not extract_tb: it warns about a notebook's globals, which have no __spec__.
            *_, (frame, number) = traceback.walk_tb(error.__traceback__)
            if line := linecache.getline(frame.f_code.co_filename, number).strip():
                outcome += f"\n  at        {line}"
        call = f"{name}({', '.join(map(_short, case.arguments))})"
        failures.append(f"{call}\n  {outcome}\n  expected  {expected}\n  why       {why}")
    started = unanswered < sum(case.expected is not None for case in task.cases)
    return Feedback(task, failures, started)


class _Endless(BaseException):
    """Not an `Exception`, so that the learner's own `except` lets it through."""


def _call(function: Callable[..., Any], case: Case) -> tuple[Any, Any]:
    """The result as given, and unrolled. Counts the lines that run, to stop an endless loop."""
    arguments = deepcopy(case.arguments)  # the function may change them
    steps, earlier = count(), sys.gettrace()

    def trace(frame: FrameType, *_: Any) -> Any:
        if frame.f_globals is not getattr(function, "__globals__", frame.f_globals):
            return None  # a library may take many steps, as in its first import
        if next(steps) > _MOST_STEPS:
            raise _Endless
        return trace

    sys.settrace(trace)
    try:
        result = function(*arguments)
        return result, _unrolled(result) if isinstance(case.expected, list | tuple) else result
    finally:
        sys.settrace(earlier)


def _unrolled(value: Any) -> Any:
    """A range, a generator or a dict's keys as a list, also inside a list or a tuple."""
    if isinstance(value, range | Iterator | MappingView | deque):
        value = list(islice(cast(Iterable[Any], value), _MOST_ITEMS))
    return type(value)(map(_unrolled, value)) if type(value) in (list, tuple) else value


def _same_types(result: Any, expected: Any) -> bool:
    if isinstance(expected, list | tuple):
        return isinstance(result, type(expected)) and all(
            map(_same_types, result, expected, strict=True)
        )
    return True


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
    earlier_faults: Sequence[str] = ()

    @property
    def passed(self) -> bool:
        return not self.failures and not self.earlier_faults

    def _parts(self) -> tuple[str, str, str]:
        """A colour, a verdict and the details."""
        total = len(self.exercise.cases)
        if self.passed:
            return "#009E73", f"✓ All {total} cases pass.", ""
        if not self.failures:
            verdict = "○ This function is right, but an earlier exercise is not."
            return "#E69F00", verdict, "\n".join(self.earlier_faults)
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
            "\n\n".join([*self.earlier_faults, *self.failures]),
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
            if self.failures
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
