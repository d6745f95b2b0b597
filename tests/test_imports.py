"""No modules import each other in a circle, even inside a function or for an annotation."""

from graphlib import TopologicalSorter
from pathlib import Path

import grimp

ROOT = Path(__file__).parents[1]


def test_there_is_no_circle():
    packages = [path.parent.name for path in ROOT.glob("packages/*/__init__.py")]
    graph = grimp.build_graph("pipelines", *packages, cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    assert (
        "arclab.execution.lab" in TopologicalSorter(imports).static_order()
    )  # a circle raises, and is named
