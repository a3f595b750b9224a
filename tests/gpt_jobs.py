"""Jobs for the workers in test_gpt_workers.py. They are here so that a worker can import them."""

import os
import time
from dataclasses import replace
from itertools import count


class Interrupted(Exception):
    pass


def interrupt_after(model, steps):
    """Stop training in the middle, as Ctrl-C would. Remove the hook to go on."""
    import torch

    taken = count()

    def hook(*_):
        if torch.is_grad_enabled() and next(taken) == steps:
            raise Interrupted

    return model.register_forward_pre_hook(hook)


def run_ahead(tokenizer, parts, plan, checkpoint, show):
    """One run straight through, one that is stopped and resumed, and how far the workers differ."""
    import torch

    from sv_utils.further import gpt
    from sv_utils.further.gpt import process_group

    def model():
        return gpt.tiny_gpt(
            tokenizer, 32, 1, 16, seed=process_group.rank()
        )  # the first worker's must win

    trained, stopped = model(), model()
    whole = gpt.fit(trained, *parts, plan, device="cpu")
    interrupt_after(stopped, plan.steps - 3)
    try:
        gpt.fit(stopped, *parts, plan, checkpoint=checkpoint, device="cpu")
    except Interrupted:
        resumed = gpt.fit(model(), *parts, plan, checkpoint=checkpoint, device="cpu")
    own = float(trained.lm_head.weight.detach().sum())
    (both,) = process_group.total([own], torch.device("cpu"))
    seldom = gpt.fit(model(), *parts, replace(plan, average_every=1000), device="cpu")
    return whole, resumed, both - 2 * own, seldom


def second_worker_fails(how, folder, show):
    import psutil
    import torch.distributed

    (folder / f"{os.getpid()}.pid").touch()
    torch.distributed.barrier()
    if torch.distributed.get_rank() == 1:
        if how == "raises":
            raise ZeroDivisionError("its own words")
        print("its own words", flush=True)
        psutil.Process().kill()
    torch.distributed.barrier()  # the first worker waits here, and loses its connection


def wait(folder, show):
    (folder / f"{os.getpid()}.pid").touch()
    time.sleep(600)
