"""Work in shards, on the executors of concurrent.futures. The local run is the reference."""

import errno
import gzip
import json
import multiprocessing
import os
import random
import subprocess
import sys
from concurrent.futures import Future, ProcessPoolExecutor, ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from itertools import pairwise
from types import SimpleNamespace

import pandas as pd
import pytest

import sv_utils
from sv_utils import InputError
from sv_utils.further import codes
from sv_utils.further.cluster import jobs, runner
from sv_utils.further.cluster.plan import plan
from sv_utils.megatron import layout
from sv_utils.shards import Cluster, JobFailed, runner_for


class Here:
    """An executor that runs each job at once. `instead(job)` may sabotage it."""

    def __init__(self, instead=lambda job: job()):
        self.instead, self.names = instead, []

    def submit(self, job):
        self.names.append(job.name)
        future = Future()
        try:
            future.set_result(self.instead(job))
        except Exception as error:
            future.set_exception(error)
        return future


def dying_at(name, times=99):
    deaths = iter(range(times))

    def run(job):
        if job.name.startswith(name) and next(deaths, None) is not None:
            raise ConnectionError("the worker is gone")
        return job()

    return Here(run)


def contents(folder):
    """Fails on anything left behind that is not a plain file."""
    return {file.name: file.read_bytes() for file in folder.iterdir()}


def lines_file(path, documents):
    path.write_bytes("".join(f"{document}\n" for document in documents).encode())
    return path


@pytest.fixture
def file(tmp_path, swedish):
    return lines_file(tmp_path / "text.txt", swedish[:300])


def test_every_command_writes_the_files_of_a_local_run(tmp_path, file, small):
    def run(out, **how):
        how["progress"] = False
        scratch = sv_utils.train(file, 600, out=out / "scratch", **how)
        sv_utils.train(file, 2100, small, out=out / "grown", **how)
        sv_utils.train(file, 900, small, out=out / "refitted", **how)
        codes.learn(file, 200, out=out / "codes" / "codes", **how)
        sentences = {"split_sentences": True, "lang": "sv", "append_eod": True}
        data = sv_utils.preprocess(file, out / "data" / "d", small, **sentences, **how)
        return [repr(scratch), repr(data), {each.name: contents(each) for each in out.iterdir()}]

    expected = run(tmp_path / "local")
    for workers, shards in [(1, None), (3, 7)]:
        with ThreadPoolExecutor(workers) as pool:
            cluster = Cluster(pool, shards)
            assert run(tmp_path / str(workers), executor=cluster, workers=workers) == expected


def random_corpus(folder, rng):
    atoms = [
        "a",
        "på",
        " ",
        " ",
        "日本",
        "🦌",
        "a\u030a",
        "\ufeff",
        "\r",
        "\u2028",
        "<|endoftext|>",
    ]
    options = {
        "normalize": rng.choice(["nfc", "none"]),
        "documents": rng.choice(["line", "line", "paragraph", "file"]),
        "skip_bad": True,
    }
    files = []
    for number in range(rng.randint(1, 3)):
        suffix = rng.choice([".txt", ".txt", ".jsonl", ".jsonl", ".txt.gz"])
        lines = []
        for _ in range(rng.choice([0, 3, 12, 25])):
            text = "".join(rng.choices(atoms, k=rng.choice([0, 0, 1, 4, 9])))
            if suffix == ".jsonl" and text:
                value = rng.choice([text, text, [text, "två"], None])
                text = json.dumps({"text": value}, ensure_ascii=rng.random() < 0.3)
            lines.append(text.encode() + b"\xe5" * (rng.random() < 0.05))
            lines.append(rng.choice([b"\n", b"\n", b"\r\n", b"\r"]))
        data = rng.choice([b"", b"\xef\xbb\xbf"]) + b"".join(lines[: rng.choice([None, -1])])
        files.append(folder / f"{number}{suffix}")
        files[-1].write_bytes(gzip.compress(data) if suffix.endswith(".gz") else data)
    return [*files, lines_file(folder / "last.txt", ["så att något finns"])], options


@pytest.mark.parametrize("seed", range(150))
def test_a_cut_may_fall_at_any_byte(tmp_path, seed):
    rng = random.Random(seed)
    files, options = random_corpus(tmp_path, rng)
    whole = sv_utils.read(files, **options)
    expected = list(whole)
    for wanted in (rng.randint(1, 9), 10_000):  # the second asks for a cut at every byte
        parts = [shard.corpus() for shard in plan(whole, wanted)]
        assert [document for part in parts for document in part] == expected


@pytest.mark.parametrize("seed", range(25))
def test_awkward_files_give_the_same_results_and_reports(tmp_path, seed, monkeypatch):
    monkeypatch.setattr(layout, "_PIECE", 3)
    rng = random.Random(seed)
    files, options = random_corpus(tmp_path, rng)
    options["allow_special"] = rng.random() < 0.5

    def run(out, executor):
        tokenizer = sv_utils.train(files, 270, out=out, executor=executor, **options)
        data = sv_utils.preprocess(
            files, out / "d", tokenizer, append_eod=True, executor=executor, **options
        )
        return repr(tokenizer), tokenizer.training.first_words, repr(data), contents(out)

    cluster = Cluster(Here(), rng.choice([2, 5, 12]))
    assert run(tmp_path / "spread", cluster) == run(tmp_path / "local", None)


def test_a_plain_file_is_cut_evenly_and_small_files_share(tmp_path):
    large = lines_file(tmp_path / "large.txt", ["123456789"] * 100)
    cuts = [(s.parts[0].start, s.parts[0].stop) for s in plan(sv_utils.read(large), 4)]
    assert cuts == list(pairwise([0, 250, 500, 750, 1000]))
    files = [lines_file(tmp_path / f"{number}.txt", ["hej"]) for number in range(12)]
    assert [len(shard.parts) for shard in plan(sv_utils.read(files), 3)] == [4, 4, 4]
    paragraphs = lines_file(tmp_path / "paragraphs.txt", ["ett\ntvå\n"] * 100)
    assert len(plan(sv_utils.read(paragraphs, documents="paragraph"), 5)) == 5


@pytest.mark.parametrize(
    "name, write, options",
    [
        ("t.csv", lambda table, path: table.to_csv(path), {}),
        ("t.parquet", lambda table, path: table.to_parquet(path), {}),
        ("t.json", lambda table, path: table.to_json(path, orient="records", indent=1), {}),
        ("t.txt", lambda t, path: t.to_csv(path, encoding="utf-16"), {"encoding": "utf-16"}),
    ],
)
def test_other_files_are_not_cut(tmp_path, name, write, options, caplog):
    write(pd.DataFrame({"text": ["två\nrader"] * 50}), tmp_path / name)
    corpus = sv_utils.read(tmp_path / name, **options)
    plan(corpus)
    assert not caplog.text
    (shard,) = plan(corpus, 8)
    assert list(shard.corpus()) == list(corpus)
    assert f"{name} is one large job" in caplog.text


def test_several_keys_and_a_file_named_twice(tmp_path, small, swedish):
    rows = [json.dumps({"text": text, "title": text[:9]}) for text in swedish[:40]]
    files = [lines_file(tmp_path / "t.jsonl", rows)] * 2
    for out, executor in [("local", None), ("spread", Cluster(Here(), 6))]:
        keys = ["text", "title"]
        sv_utils.preprocess(files, tmp_path / out / "d", small, json_keys=keys, executor=executor)
    assert contents(tmp_path / "spread") == contents(tmp_path / "local")


def test_counts_are_added_in_a_tree(tmp_path, file, monkeypatch):
    monkeypatch.setattr(runner, "FAN_IN", 2)
    monkeypatch.setattr(jobs, "MOST_SUBMITTED", 2)
    monkeypatch.chdir(tmp_path)
    executor = Here()
    spread = sv_utils.train(file.name, 600, executor=Cluster(executor, 7))
    assert executor.names[7:] == [f"sum {n} of {m}" for m in (3, 2) for n in range(1, m + 1)]
    local = sv_utils.train(file, 600)
    assert spread.training.merge_counts.tolist() == local.training.merge_counts.tolist()
    assert list(tmp_path.iterdir()) == [file]


@pytest.mark.parametrize("end", [b"\n", b"\r\n", b"\r\r\n"])
@pytest.mark.parametrize("suffix, good, bad", [
    (".txt", b"hej hej", b"bl\xe5"), (".jsonl", b'{"text": "hej"}', b'{"text": ')
])  # fmt: skip
def test_an_error_names_the_first_bad_line_of_the_file(tmp_path, suffix, good, bad, end):
    file = tmp_path / f"bad{suffix}"
    file.write_bytes(end.join([good] * 70 + [bad] + [good] * 28 + [bad]))
    with pytest.raises(InputError, match="line 141:" if end == b"\r\r\n" else "line 71:") as local:
        sv_utils.train(file, 300)
    with pytest.raises(JobFailed) as failed:
        sv_utils.train(file, 300, out=tmp_path / "out", executor=Cluster(Here(), 4))
    report = str(failed.value)
    assert report.startswith("Shard 3 of 4 failed.") and f"Cause: {local.value}\n" in report
    log = tmp_path / "out" / ".counts.shards" / "shard-3.log"
    assert f"Log:   {log}\n" in report and "Traceback" in log.read_text(encoding="utf-8")
    assert [path.name for path in (tmp_path / "out").iterdir()] == [".counts.shards"]


def test_a_lost_shard_is_redone(tmp_path, file, caplog):
    executor = dying_at("shard 2", times=2)
    spread = sv_utils.train(file, 600, out=tmp_path / "out", executor=Cluster(executor, 3))
    assert [name[6] for name in executor.names] == list("12322")
    assert "Running shard 2 of 3 again" in caplog.text
    assert spread.merges == sv_utils.train(file, 600).merges


def test_a_job_that_runs_twice_is_counted_once(tmp_path, file):
    twice = Here(lambda job: job() or job())
    spread = sv_utils.train(file, 600, out=tmp_path / "out", executor=Cluster(twice, 3))
    assert repr(spread) == repr(sv_utils.train(file, 600))


def out_of_memory(job):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(runner, "_save", lambda *_: bytearray(2**62))
        return job()


def full_disk(job):
    def write(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(runner, "_save", write)
        return job()


@pytest.mark.parametrize(
    "executor, expected",
    [
        (dying_at("shard"), "failed 3 times.*Cause: ConnectionError: the worker is gone"),
        (Here(out_of_memory), "failed[.].*ran out of memory.*Try:   Give each worker more"),
        (Here(lambda job: replace(job, versions="older")()), "was started with older"),
        (Here(lambda job: replace(job, task_file=job.result)()), "cannot see.*--shard-folder"),
        (Here(full_disk), "Cause: OSError.*No space left.*Try:   Check .* has room there"),
        (Here(lambda job: None), "cannot be seen from here"),
    ],
)
def test_a_failure_says_why(tmp_path, file, executor, expected):
    with pytest.raises(JobFailed, match=f"(?s)^Shard 1 of 1 .*{expected}"):
        sv_utils.train(file, 600, out=tmp_path / "out", executor=executor)


def test_a_broken_process_pool_is_reported(tmp_path, file):
    class Killing(ProcessPoolExecutor):
        def submit(self, job):
            return super().submit(os._exit, 1)

    with (
        Killing(1, multiprocessing.get_context("spawn")) as pool,
        pytest.raises(JobFailed, match="(?s)BrokenProcessPool.*start a new one"),
    ):
        sv_utils.train(file, 600, out=tmp_path / "out", executor=pool)


def edit_in_disguise(file, options):
    before = file.stat()
    file.write_bytes(file.read_bytes().replace(b"och", b"ach"))
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns + (os.name == "nt") * 1000))


def cut_a_result_short(file, options):
    next(file.parent.glob("out/.*.shards/*/shard.bin")).write_bytes(b"")


@pytest.mark.parametrize(
    "change, redone",
    [
        (lambda file, options: None, 1),
        (lambda file, options: options.update(workers=2), 1),
        (cut_a_result_short, 2),
        (edit_in_disguise, 4),
        (lambda file, options: options.update(append_eod=True), 4),
        (lambda file, options: options.update(normalize="none"), 4),
        (lambda file, options: options.update(tokenizer=options["tokenizer"].truncated(999)), 4),
    ],
)
def test_a_rerun_reuses_only_what_is_still_right(tmp_path, file, small, change, redone):
    options, prefix = {"tokenizer": small}, tmp_path / "out" / "d"
    with pytest.raises(JobFailed, match="Kept:  3 finished"):
        sv_utils.preprocess(file, prefix, executor=Cluster(dying_at("shard 4"), 4), **options)
    change(file, options)
    sv_utils.preprocess(file, prefix, executor=Cluster(second := Here(), 4), **options)
    assert len(second.names) == redone
    sv_utils.preprocess(file, tmp_path / "local" / "d", **options)
    assert contents(tmp_path / "out") == contents(tmp_path / "local")


@pytest.mark.parametrize(
    "options, redone",
    [({"vocab_size": 500}, 1), ({"pattern": "marks"}, 5), ({"allow_special": True}, 5)],
)
def test_mending_one_file_keeps_the_counts_of_the_others(tmp_path, file, options, redone):
    (bad := tmp_path / "bad.txt").write_bytes(b"bl\xe5\n")
    where = {"inputs": [file, bad], "out": tmp_path / "out"}
    with pytest.raises(JobFailed, match="Shard 5 of 5"):
        sv_utils.train(**where, executor=Cluster(Here(), 4, tmp_path / "shared"))
    lines_file(bad, ["blå, och lite längre"])
    sv_utils.train(**where, executor=Cluster(second := Here(), 4, tmp_path / "shared"), **options)
    assert len(second.names) == redone
    assert list((tmp_path / "shared").iterdir()) == []


def test_a_new_process_resumes_and_a_local_run_loads_none_of_this(tmp_path, file):
    with pytest.raises(JobFailed):
        sv_utils.train(file, 600, out=tmp_path / "out", executor=Cluster(dying_at("shard 3"), 3))
    script = """if True:
        import concurrent.futures, sys, sv_utils.shards
        sv_utils.train("text.txt", 600)
        assert not [name for name in sys.modules if name.startswith("sv_utils.further")]
        cluster = sv_utils.shards.Cluster(concurrent.futures.ThreadPoolExecutor(), 3)
        sv_utils.train("text.txt", 600, out="out", executor=cluster)"""
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True)
    assert (done.returncode, done.stderr.strip()) == (
        0,
        b"Resuming: 2 of 3 shards are already finished.",
    )


def test_an_input_that_changes_during_the_run_is_refused(tmp_path, file):
    def run_then_write(job):
        job()
        lines_file(file, ["något annat"])

    with pytest.raises(InputError, match="changed during the run"):
        sv_utils.train(file, 600, out=tmp_path / "out", executor=Here(run_then_write))


def test_a_worker_with_a_shorter_copy_of_the_input_loses_nothing(tmp_path, file, small):
    def on_another_machine(job):
        file.write_bytes(file.read_bytes()[:1000])
        return job()

    with pytest.raises(JobFailed, match="Cause: .* has 1,000 bytes on this worker"):
        sv_utils.preprocess(file, tmp_path / "d", small, executor=Here(on_another_machine))


def test_a_worker_may_have_a_copy_but_not_another_text_of_the_same_size(tmp_path, file, small):
    (here := tmp_path / "here").mkdir()
    (there := tmp_path / "there").mkdir()
    text = file.read_bytes()
    file = file.rename(here / file.name)

    def on_another_machine(job):
        here.rename(tmp_path / "away")
        there.rename(here)
        failure = job()
        here.rename(there)
        (tmp_path / "away").rename(here)
        return failure

    cluster = Cluster(Here(on_another_machine), 3)
    (there / file.name).write_bytes(text.replace(b"e", b"a"))
    with pytest.raises(InputError, match="copy of .* differs"):
        sv_utils.preprocess(file, tmp_path / "spread" / "d", small, executor=cluster)
    (there / file.name).write_bytes(text)
    sv_utils.preprocess(file, tmp_path / "spread" / "d", small, executor=cluster)
    sv_utils.preprocess(file, tmp_path / "local" / "d", small)
    assert contents(tmp_path / "spread") == contents(tmp_path / "local")


def test_only_a_copy_is_hashed_and_only_the_shard_of_it(file):
    shards, original = plan(sv_utils.read(file), 3), file.read_bytes()
    assert [shard.digests_of_copies() for shard in shards] == [[None]] * 3
    file.write_bytes(original[:-2] + b"#\n")
    os.utime(file, (0, 0))
    digests = [shard.digests_of_copies() for shard in shards]
    file.write_bytes(original)
    found = [shard.differing_copy(each) for shard, each in zip(shards, digests, strict=True)]
    assert found == [None, None, file]


@pytest.mark.parametrize("finished", [0, 2])
def test_an_interrupt_says_what_it_leaves_behind(tmp_path, file, caplog, finished):
    def run_or_stop(job):
        if job.name.startswith(f"shard {finished + 1}"):
            raise KeyboardInterrupt
        return job()

    with pytest.raises(KeyboardInterrupt):
        sv_utils.train(file, out=tmp_path / "out", executor=Cluster(Here(run_or_stop), 4))
    assert (tmp_path / "out").exists() == bool(finished)
    assert ("Jobs kept: 2 finished, in " in caplog.text) == bool(finished)


class Limited:
    """A queue that refuses more than `limit` jobs. Each job runs when its result is asked for."""

    def __init__(self, limit):
        self.limit, self.queued, self.refusals = limit, 0, 0

    def submit(self, job):
        if self.queued == self.limit:
            self.refusals += 1
            raise RuntimeError("QOSMaxSubmitJobPerUserLimit")
        self.queued += 1
        return SimpleNamespace(done=lambda: True, result=partial(self.finish, job))

    def finish(self, job):
        self.queued -= 1
        return job()


def test_a_short_queue_is_waited_for_and_a_closed_one_is_asked_once(tmp_path, file):
    spread = sv_utils.train(file, 600, out=tmp_path / "out", executor=Cluster(Limited(3), 10))
    assert spread.merges == sv_utils.train(file, 600).merges
    with pytest.raises(JobFailed, match="could not be submitted.*QOSMax"):
        sv_utils.train(file, 600, out=tmp_path / "out", executor=Cluster(closed := Limited(0), 10))
    assert closed.refusals == 1


def test_a_failure_cancels_the_jobs_that_are_left(tmp_path, file):
    class Stuck(Here):
        def submit(self, job):
            return super().submit(job) if job.name.startswith("shard 1") else pending

    pending = Future()
    with pytest.raises(JobFailed):
        sv_utils.train(file, out=tmp_path / "out", executor=Cluster(Stuck(out_of_memory), 2))
    assert pending.cancelled()


def test_what_cannot_work_is_refused_before_any_job(tmp_path, file, small, monkeypatch):
    monkeypatch.chdir(tmp_path)
    executor = Here()
    for expected, call in {
        "needs files": lambda: sv_utils.train(["en text"], executor=executor),
        "not an executor": lambda: sv_utils.train(file, executor="tcp://127.0.0.1:1"),
        "number of shards": lambda: Cluster(executor, 0),
        "number of workers": lambda: sv_utils.train(file, executor=executor, workers=0),
        "Cannot write": lambda: sv_utils.train(file, executor=Cluster(executor, folder=file)),
        "transform=": lambda: sv_utils.preprocess(
            file, "out/d", small, transform=str.lower, executor=executor
        ),
    }.items():
        with pytest.raises(InputError, match=expected):
            call()
    with runner_for(executor, None, 1, False), pytest.raises(InputError, match="Another run"):
        sv_utils.train(file, executor=executor)
    assert executor.names == [] and list(tmp_path.iterdir()) == [file]


@pytest.mark.parametrize("flag", ["--shards", "--shard-folder", "--job-memory", "--job-minutes"])
def test_a_cluster_option_without_a_cluster_is_refused(command, tmp_path, file, flag):
    with pytest.raises(SystemExit, match="need --"):
        command("train", file, "--out", tmp_path / "out", flag, 2)
