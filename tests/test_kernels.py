"""Compiled kernels are kept on disk, and must never outlive their source."""

import subprocess
import sys

HELPER = """
from sv_utils.kernels.intrinsics import helper

@helper
def answer():
    return {}
"""
KERNEL = """
from helping import answer
from sv_utils.kernels.intrinsics import kernel

@kernel
def ask():
    return answer()

print(ask(), len(ask.stats.cache_hits))
"""


def test_a_kernel_is_compiled_anew_when_a_helper_in_another_file_changes(tmp_path):
    def run(value):
        (tmp_path / "helping.py").write_text(HELPER.format(value))
        return subprocess.check_output([sys.executable, "-B", "asking.py"], cwd=tmp_path).split()

    (tmp_path / "asking.py").write_text(KERNEL)
    assert [run(1), run(1), run(2)] == [[b"1", b"0"], [b"1", b"1"], [b"2", b"0"]]
