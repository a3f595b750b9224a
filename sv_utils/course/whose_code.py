"""Let a lab go on with the learner's function if it works, and with the solution if not."""

from collections.abc import Callable
from typing import Any

from sv_utils.course.checking import all_exercises, check


def yours_or_ours(function: Callable[..., Any]) -> Callable[..., Any]:
    """The function itself if it passes its check, or else our solution. Says which."""
    name = function.__name__
    feedback = check(function)
    if feedback.passed:
        print(f"Using YOUR {name}.")
        return function
    if feedback.failures:
        print(f"Using our {name}, because yours does not pass its check yet.")
    else:
        print(f"Using our {name} for now, though yours is right.", *feedback.earlier_faults)
    return all_exercises()[name].solution
