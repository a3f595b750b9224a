"""One file with all that a run needs to go on as if it had never stopped."""

import logging
import zlib
from dataclasses import asdict
from pathlib import Path
from typing import Any

import torch

from sv_utils.errors import InputError
from sv_utils.files import StrPath, staged_file
from sv_utils.further.gpt import process_group
from sv_utils.further.gpt.data import PackedDataset
from sv_utils.further.gpt.model import Model
from sv_utils.further.gpt.plan import History, Plan, Score

log = logging.getLogger("sv_utils")

FORMAT_VERSION = 1


def describe_run(
    model: Model, data: PackedDataset, held_out: PackedDataset, plan: Plan, workers: int
) -> dict[str, Any]:
    """What must stay the same for a run to go on."""
    return asdict(plan) | {
        "length": data.length,
        "data": [zlib.crc32(part.tokens.data) for part in (data, held_out)],
        "model": [(name, *weights.shape) for name, weights in model.named_parameters()],
        "workers": workers if plan.average_every else "any",
    }


def checksum(model: Model) -> int:
    return sum(zlib.crc32(each.detach().contiguous().numpy()) for each in model.parameters())


class Checkpoint:
    def __init__(self, path: StrPath, run: dict[str, Any]) -> None:
        self.path = Path(path).expanduser()
        # As text, which torch loads without running any code.
        self.run = {name: str(value) for name, value in run.items()}

    def resume(self, model: Model, optimizer: torch.optim.Optimizer) -> History:
        """Load the file into the model and the optimizer, if there is one."""
        if not self.path.exists():
            return History()
        saved = self._read()
        if changed := [
            name for name, now in self.run.items() if saved["run"].get(name, now) != now
        ]:
            raise InputError(
                f"{self.path} is from a run with other settings ({', '.join(changed)}). "
                "Use the same ones, or choose another checkpoint file."
            )
        model.load_state_dict(saved["model"])
        optimizer.load_state_dict(saved["optimizer"])
        if process_group.rank() == 0:
            log.warning(f"Going on from step {len(saved['losses']):,} in {self.path.name}.")
        return History(saved["losses"], {step: Score(*s) for step, s in saved["scores"].items()})

    def save(self, model: Model, optimizer: torch.optim.Optimizer, history: History) -> None:
        contents = {
            "sv_utils": FORMAT_VERSION,
            "run": self.run,
            "model": model.state_dict(),
            "optimizer": optimizer.state_dict(),
            "losses": history.losses,
            "scores": {step: tuple(score) for step, score in history.scores.items()},
        }
        with staged_file(self.path) as scratch, scratch.open("wb") as stream:
            torch.save(contents, stream)

    def _read(self) -> dict[str, Any]:
        refusal = InputError(
            f"{self.path} is damaged, or is not a checkpoint of sv-utils. Choose another file."
        )
        try:
            saved = torch.load(self.path, map_location="cpu", weights_only=True)
        except Exception as error:  # torch has no one error for a file that it cannot read
            raise refusal from error
        if not isinstance(saved, dict) or saved.get("sv_utils") != FORMAT_VERSION:
            raise refusal
        return saved
