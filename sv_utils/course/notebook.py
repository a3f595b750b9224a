"""How notices, errors and widgets behave in a notebook."""

import logging
import re
import sys
import traceback
from typing import Any

from sv_utils.errors import InputError

_WITH_A_VALUE = "encoding|format|documents|normalize|pattern|column|keep|add|workers|vocab-size"
_SWITCHES = "skip-bad|append-eod|allow-special|split-sentences|keep-[a-z-]+"
_VALUES = r"utf-[\w-]+|cp\d+|\d+|(?:raw-)?tsv|csv|jsonl|text|line|paragraph|file|none|nfc|base"
_FLAG = re.compile(rf"(?<!\S)--(?:({_SWITCHES})|({_WITH_A_VALUE})(?: ({_VALUES}))?)\b")

# A widget whose kernel is gone leaves only a message in its output, or controls that do nothing.
_WIDGET = "> .jp-OutputArea-output.lm-Panel"
_DEAD = (
    f".jp-OutputArea-child:has({_WIDGET})"
    f":not(:has({_WIDGET} > :not(.jupyter-widgets-disconnected)))"
)
_STYLE = (
    f'<style class="sv-hidden">{_DEAD}, .jp-OutputArea-child:has(.sv-hidden) {{display:none}}'
    f"{_DEAD} + .jp-OutputArea-child:has(div.sv-hidden) {{display:flex}}"
    f"{_DEAD} + .jp-OutputArea-child div.sv-hidden {{display:block !important}}</style>"
)


class CommandError(InputError):
    """The learner wrote a command, so its message rightly names flags."""


def in_python_terms(message: str) -> str:
    """`--encoding utf-16` becomes `encoding="utf-16"`, and `--skip-bad` becomes `skip_bad=True`."""

    def argument(match: re.Match[str]) -> str:
        switch, option, value = match.groups("")
        shown = "True" if switch else value if value.isdigit() or not value else f'"{value}"'
        return f"{(switch or option).replace('-', '_')}={shown}"

    return _FLAG.sub(argument, message)


def explained(error: BaseException) -> str:
    """The error's message, in the notebook's terms."""
    if isinstance(error, InputError):
        return str(error) if isinstance(error, CommandError) else in_python_terms(str(error))
    return "".join(traceback.format_exception_only(error)).strip()


def stand_in(html: str) -> dict[str, str]:
    """An output that shows only while the widget just above it has no kernel."""
    return {"text/html": f'<div class="sv-hidden" style="display:none">{html}</div>'}


def is_watched() -> bool:
    """Whether a person runs the cell. Programs that run notebooks take no keyboard input."""
    from IPython import get_ipython

    request = getattr(get_ipython(), "parent_header", {})
    return bool(request.get("content", {}).get("allow_stdin"))


def adapt_kernel() -> None:
    from IPython import get_ipython

    notices = logging.StreamHandler(sys.stdout)  # on stderr a notice is red, like an error
    notices.setFormatter(_Notice())
    logging.getLogger("sv_utils").addHandler(notices)
    if hasattr(shell := get_ipython(), "kernel"):
        shell.set_custom_exc((Exception, KeyboardInterrupt), _show_briefly)
        shell.display_pub.register_hook(_style_widgets)


class _Notice(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return f"Note: {in_python_terms(record.getMessage())}"


def _style_widgets(message: dict[str, Any]) -> dict[str, Any]:
    """Each widget, progress bars too, is saved with the style that hides it when it is dead."""
    from IPython.display import display

    if is_watched() and any("widget-view" in kind for kind in message["content"].get("data", {})):
        display({"text/html": _STYLE}, raw=True)
    return message


def _show_briefly(shell: Any, _kind: type, error: Any, trace: Any, tb_offset: Any = None) -> None:
    """The learner's own lines and the message, without the libraries' lines between them."""
    frames = traceback.extract_tb(trace)
    own = [frame for frame in frames if shell.compile.format_code_name(frame.filename)]
    lines = [f"Line {frame.lineno}: {frame.line}" for frame in own[-3:]]
    if isinstance(error, KeyboardInterrupt):
        lines.append("Stopped. To go on, run this cell again.")
    else:
        lines.append(explained(error))
    if isinstance(error, NameError):
        lines.append("If a cell above makes that name, choose Run → Run All Above Selected Cell.")
    elif own and own[-1] is not frames[-1] and not isinstance(error, InputError):
        lines.append("To see every step that led here, run %tb in a new cell.")
    error._render_traceback_ = lambda: lines
    shell.showtraceback()
    del error._render_traceback_  # so that %tb shows it all
