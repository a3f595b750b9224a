"""Real worker processes, on loopback. Each takes seconds to load torch, so there are few runs."""

import os
import socket
import subprocess
import sys
from functools import partial
from importlib import import_module

import gpt_jobs
import numpy as np
import pytest

import sv_utils

pytestmark = pytest.mark.usefixtures("gpt")


@pytest.fixture(scope="module")
def gpt(oracle):
    torch = oracle("torch")
    oracle("transformers")
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield import_module("sv_utils.further.gpt")
    torch.set_num_threads(threads)


@pytest.fixture(scope="module")
def psutil(oracle):
    return oracle("psutil")


@pytest.fixture(scope="module")
def tokenizer(small):
    return small.truncated(400)


@pytest.fixture(scope="module")
def parts(gpt, swedish, tokenizer, tmp_path_factory):
    """So little text that a run meets the padded last sample, and starts a second epoch."""
    prefix = tmp_path_factory.mktemp("gpt") / "data"
    documents = [document[:190] for document in swedish[:20]]
    written = sv_utils.preprocess(documents, prefix, tokenizer, append_eod=True)
    train, held_out = gpt.PackedDataset(
        sv_utils.IndexedDataset(written.prefix), tokenizer, 16
    ).split(3)
    assert len(train) < 40 * 5 and len(train.tokens) % 16
    return train, held_out


@pytest.fixture(scope="module")
def alone(gpt, tokenizer, parts):
    model = gpt.tiny_gpt(tokenizer, 32, 1, 16)
    return model, gpt.fit(model, *parts, gpt.Plan(40, batch_size=5), device="cpu")


def pids(folder):
    return [int(file.stem) for file in folder.glob("*.pid")]


def test_two_workers_equal_one_process_even_with_uneven_shares(gpt, tokenizer, parts, alone):
    model, expected = gpt.tiny_gpt(tokenizer, 32, 1, 16), alone[1]
    history = gpt.fit(model, *parts, gpt.Plan(40, batch_size=5), workers=2, device="cpu")
    assert history.losses == pytest.approx(expected.losses, abs=1e-5)
    assert expected.losses[-1] < expected.losses[0] - 0.5
    for score in (history.final, gpt.score(model, parts[1])):
        assert score == pytest.approx(expected.final, rel=1e-5)


def test_workers_that_run_ahead_drift_a_little_and_resume(gpt, tokenizer, parts, alone, tmp_path):
    plan = gpt.Plan(40, batch_size=5, evaluations=3, average_every=6)
    job = partial(gpt_jobs.run_ahead, tokenizer, parts, plan, tmp_path / "run.pt")
    whole, resumed, disagreement, seldom = gpt.launch.run_workers(job, 2, "cpu", lambda step: None)
    drift = np.abs(np.subtract(whole.losses, alone[1].losses))
    assert drift[0] < 1e-5 and 1e-3 < drift.max() < 1.0
    assert resumed == whole and disagreement == 0
    assert seldom.losses[:6] == whole.losses[:6] and seldom.losses[6] != whole.losses[6]


@pytest.mark.skipif(sys.platform != "linux", reason="names Linux's loopback interface")
def test_torchrun_equals_one_process(gpt, tokenizer, parts, alone, tmp_path):
    tokenizer.save(tmp_path / "tokenizer")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    launcher = (
        f"-m torch.distributed.run --nproc-per-node 2 --master-addr 127.0.0.1 --master-port {port}"
    )
    options = "--tokenizer-model tokenizer --out model --device cpu --held-out 3 --steps 40"
    options += " --batch-size 5 --width 32 --layers 1 --length 16"
    result = subprocess.run(
        [sys.executable, *launcher.split(), "-m", "sv_utils", "gpt", parts[0].dataset.prefix]
        + options.split(),
        cwd=tmp_path,
        env=os.environ | {"GLOO_SOCKET_IFNAME": "lo"},
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0 and result.stdout.count("Saved in") == 1, result.stderr
    saved, _ = gpt.load_model(tmp_path / "model")
    assert gpt.score(saved, parts[1]) == pytest.approx(alone[1].final, rel=1e-5)


@pytest.mark.parametrize("how", ["raises", "is killed"])
def test_a_failed_worker_ends_the_run_with_its_own_error(gpt, psutil, tmp_path, how):
    job = partial(gpt_jobs.second_worker_fails, how, tmp_path)
    with pytest.raises(gpt.WorkerError, match="(?s)^Worker 1.*its own words"):
        gpt.launch.run_workers(job, 2, "cpu", lambda step: None)
    assert len(pids(tmp_path)) == 2 and not any(map(psutil.pid_exists, pids(tmp_path)))


def test_a_worker_does_not_outlive_a_killed_parent(psutil, tmp_path):
    code = f"""
import functools, os, pathlib, gpt_jobs
from sv_utils.further.gpt.launch import run_workers
folder = pathlib.Path({str(tmp_path)!r})
run_workers(functools.partial(gpt_jobs.wait, folder), 1, "cpu", print)
"""
    environment = os.environ | {"TMPDIR": str(tmp_path)}  # a killed parent cannot tidy up
    tests = os.path.dirname(__file__)
    with psutil.Popen([sys.executable, "-c", code], cwd=tests, env=environment) as parent:
        while not pids(tmp_path):
            assert not psutil.wait_procs([parent], timeout=0.1)[0]
        worker = psutil.Process(pids(tmp_path)[0])
        parent.kill()
    for _ in range(300):  # in a container, nobody may collect the remains of an orphan
        if not psutil.wait_procs([worker], timeout=0.1)[1] or worker.status() == "zombie":
            return
    worker.kill()
    pytest.fail("The worker lived on.")


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_leaving_the_team_ends_its_threads(gpt, tmp_path):
    code = """
import pathlib, torch
from sv_utils.further.gpt import process_group
def threads():
    return sum("gloo" in f.read_text() for f in pathlib.Path("/proc/self/task").glob("*/comm"))
process_group.join("cpu", torch.distributed.FileStore("store", 1))
import torch.distributed.nn
torch.distributed.barrier()
during = threads()
torch.distributed.destroy_process_group()
assert during and not threads()
"""
    environment = os.environ | {"RANK": "0", "WORLD_SIZE": "1", "GLOO_SOCKET_IFNAME": "lo"}
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, env=environment, check=True)
