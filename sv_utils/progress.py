"""A progress bar that appears only when somebody is watching and the wait is long."""

import os
from typing import Any

from tqdm.auto import tqdm


def progress_bar(label: str, total: float | None, unit: str, show: bool = True) -> Any:
    hidden = not show or os.environ.get("SV_UTILS_PROGRESS") == "0"
    return tqdm(
        desc=label,
        total=total,
        unit=unit,
        unit_scale=total is None or total >= 1000,  # or 4 of 5 would be 4.00/5.00
        delay=0.3,
        leave=False,
        disable=True if hidden else None,  # None hides it when stderr goes to a file
    )
