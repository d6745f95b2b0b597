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
    assert sum(seconds for _, seconds in gpu_check.PARTS.values()) + 15 < 8 * 60


def test_it_is_refused_without_a_gpu(monkeypatch):
    monkeypatch.setattr(gpu_check, "gpu_memories", tuple)
    with pytest.raises(SystemExit, match="needs a CUDA GPU"):
        gpu_check.main()
