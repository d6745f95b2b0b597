"""A digest of the code in `pipelines` that each stage runs: its `main`, its `Params`, and all that they use.

A costly stage depends on this and not on its module, so that editing a claim or a section doesn't rerun it.
"""

import ast
import hashlib
from collections.abc import Iterator
from functools import cache
from importlib.util import resolve_name
from symtable import SymbolTable, symtable

from arc_tasks import write_atomically
from pipelines.checkout import ROOT
from pipelines.study import MODULES
from pipelines.tables import RESULTS


def main() -> None:
    for stage, module in MODULES.items():
        digest = hashlib.sha256(source_of(module).encode()).hexdigest()
        write_atomically(RESULTS / "digests" / stage, f"{digest[:16]}\n".encode())


def source_of(module: str) -> str:
    found, wanted = {}, [(module, "main"), (module, "Params")]
    for place, name in wanted:
        for text, node, scope in _statements(place):
            defined = [each.get_name() for each in scope.get_symbols() if each.is_local()]
            if node not in found and (name in (*defined, "*") or not defined):
                found[node] = text
                wanted += [*((place, used) for used in _globals(scope)), *_imports(node, place)]
    return "\n".join(sorted(found.values()))


@cache
def _statements(module: str) -> list[tuple[str, ast.stmt, SymbolTable]]:
    """Those at the top of one of our modules, but for docstrings, and with one for each imported name."""
    file = ROOT.joinpath(*module.split(".")).with_suffix(".py")
    lines = file.read_text("utf-8").splitlines() if file.exists() else []
    statements: list[tuple[str, ast.stmt]] = []
    tree = ast.parse("\n".join(lines))
    for each in ast.walk(tree):  # a type in a signature runs nothing
        if isinstance(each, ast.arg | ast.FunctionDef):
            vars(each).update(annotation=None, returns=None)
    for node in tree.body:
        if isinstance(node, ast.ImportFrom):
            singles = [ast.ImportFrom(node.module, [alias], node.level) for alias in node.names]
            statements += [(ast.unparse(single), single) for single in singles]
        elif not isinstance(node, ast.Expr) or not isinstance(node.value, ast.Constant):
            first = min(each.lineno for each in (node, *getattr(node, "decorator_list", ())))
            statements.append(("\n".join(lines[first - 1 : node.end_lineno]), node))
    return [(text, node, symtable(ast.unparse(node), module, "exec")) for text, node in statements]


def _globals(scope: SymbolTable) -> Iterator[str]:
    yield from (each.get_name() for each in scope.get_symbols() if each.is_global() and each.is_referenced())
    for inner in scope.get_children():
        yield from _globals(inner)


def _imports(statement: ast.stmt, module: str) -> Iterator[tuple[str, str]]:
    """A module that is imported whole counts whole."""
    for node in ast.walk(statement):
        if isinstance(node, ast.Import):
            yield from ((alias.name, "*") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            source = resolve_name("." * node.level + (node.module or ""), module.rpartition(".")[0])
            for alias in node.names:
                yield from [(source, alias.name), (f"{source}.{alias.name}", "*")]
