import pytest

import qwen_adapter
from arc_tasks import Example, Task


@pytest.fixture(scope="session")
def shape():
    return qwen_adapter.Shape(
        hidden=48, intermediate=96, layers=2, heads=2, key_value_heads=1, head_size=16, stride=8
    )


@pytest.fixture
def model(shape):
    return qwen_adapter.create(shape)


@pytest.fixture(scope="session")
def task():
    shown = (Example(((1, 0), (0, 2)), ((2, 0), (0, 1))), Example(((0, 1, 2),), ((0, 2, 1),)))
    return Task("swap", shown, (((2, 2), (1, 0)),))
