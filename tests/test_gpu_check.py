import re
from pathlib import Path

import pytest

from benchmarks import gpu_check


def test_the_report_has_each_part_s_verdict_and_output_and_a_slow_part_is_stopped(tmp_path):
    parts = {
        "good": ("-c print(6*7)", 60),
        "bad": ("-c 1/0", 60),
        "slow": ("-c __import__('time').sleep(600)", 0.1),
    }
    assert not gpu_check.check(parts, "a card", report := tmp_path / "report.md")
    for piece in ("a card", "good: passed", "\n42\n", "bad: FAILED", "ZeroDivisionError", "slow: STOPPED"):
        assert piece in report.read_text()
    assert gpu_check.check({"good": parts["good"]}, "", report)


def test_its_limits_add_up_to_under_eight_minutes():
    assert sum(seconds + gpu_check.GRACE_SECONDS for _, seconds in gpu_check.PARTS.values()) + 15 < 8 * 60


def test_it_names_every_file_that_has_a_gpu_test():
    root = Path(gpu_check.__file__).parents[1]
    named = [
        word
        for arguments, _ in gpu_check.PARTS.values()
        if "-m=gpu" in arguments
        for word in arguments.split()
    ]
    mark = re.compile(r"pytest\.mark\.gpu\b")
    marked = [file for file in root.glob("tests/**/*.py") if mark.search(file.read_text("utf-8"))]
    assert marked
    assert [file for file in marked if not any(file.is_relative_to(root / word) for word in named)] == []


def test_it_is_refused_without_a_gpu(monkeypatch):
    monkeypatch.setattr(gpu_check, "gpu_memories", tuple)
    with pytest.raises(SystemExit, match="needs a CUDA GPU"):
        gpu_check.main()
