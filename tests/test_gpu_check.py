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


@pytest.mark.parametrize("parts", gpu_check.ROUNDS.values(), ids=gpu_check.ROUNDS)
def test_each_round_ends_within_ten_minutes(parts):
    assert sum(seconds + gpu_check.GRACE_SECONDS for _, seconds in parts.values()) + 15 < 10 * 60


def test_the_rounds_run_in_order_until_one_fails(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(gpu_check, "gpu_memories", lambda: (1,))
    monkeypatch.setattr(gpu_check, "version", str)
    monkeypatch.setattr(gpu_check.subprocess, "check_output", lambda *_, **__: "a card")
    is_empty = "-c exit(len(__import__('os').listdir(__import__('sys').argv[1]))) FOLDER"
    rounds = {"a": is_empty, "b": "-c 1/0", "c": is_empty}
    monkeypatch.setattr(gpu_check, "ROUNDS", {name: {name: (part, 60)} for name, part in rounds.items()})
    assert gpu_check.main() == 1
    assert sorted(path.name for path in tmp_path.glob("runs/*")) == ["gpu-a.md", "gpu-b.md"]
    assert gpu_check.main(["c"]) == 0
    with pytest.raises(SystemExit, match="d is no round"):
        gpu_check.main(["d"])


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
