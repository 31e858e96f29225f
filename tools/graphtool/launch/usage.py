"""Finds the names of TensorFlow that a source file uses, without running it."""

from __future__ import annotations

import ast
from collections import ChainMap, deque
from collections.abc import Iterable
from typing import NamedTuple

_ROOTS = ("tensorflow", "graphflow")
_FALLBACK_ERRORS = {"AttributeError", "ImportError", "ModuleNotFoundError"}

Steps = tuple[str, ...]  # a path from `tf`
Scope = ChainMap[str, Steps | None]  # None for a name that means something else
Function = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda
Comprehension = ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp


class Use(NamedTuple):
    line: int
    steps: Steps
    guarded: bool  # by a `try` that expects the name to be missing


def uses_in(tree: ast.Module) -> list[Use]:
    reader = _Reader()
    reader.visit(tree)
    # A function's body runs after the code around it has bound its names.
    while reader.waiting:
        function, reader.scope = reader.waiting.popleft()
        for part in function.body if isinstance(function.body, list) else [function.body]:
            reader.visit(part)
    own = list(filter(None, reader.assigned))
    return sorted({x for x in reader.uses if not any(x.steps[: len(y)] == y for y in own)})


def _imported(module: str) -> Steps | None:
    root, *steps = module.split(".")
    return tuple(steps) if root in _ROOTS else None


def _is_fallback(handler: ast.ExceptHandler) -> bool:
    if handler.type is None:
        return True
    return any(getattr(node, "id", None) in _FALLBACK_ERRORS for node in ast.walk(handler.type))


class _Reader(ast.NodeVisitor):
    def __init__(self) -> None:
        self.uses: list[Use] = []
        self.scope: Scope = ChainMap()
        self.waiting: deque[tuple[Function, Scope]] = deque()
        self.assigned: set[Steps | None] = set()  # by the program itself: `tf.model = ...`
        self.guarded = False

    def _note(self, node: ast.expr | ast.alias, steps: Steps | None) -> None:
        if steps:
            self.uses.append(Use(node.lineno, steps, self.guarded))

    def _meaning(self, node: ast.expr) -> Steps | None:
        if isinstance(node, ast.Attribute) and (owner := self._meaning(node.value)) is not None:
            return (*owner, node.attr)
        return self.scope.get(node.id) if isinstance(node, ast.Name) else None

    def _visit_apart(self, nodes: Iterable[ast.AST]) -> None:
        """The names that they bind are seen by nothing else, not even their own functions."""
        self.scope = self.scope.new_child()
        for node in nodes:
            self.visit(node)
        self.scope.clear()
        self.scope = self.scope.parents

    def visit_Import(self, node: ast.Import) -> None:
        for alias in node.names:
            self._note(alias, _imported(alias.name))
            bound = alias.name if alias.asname else alias.name.partition(".")[0]
            self.scope[alias.asname or bound] = _imported(bound)

    def visit_ImportFrom(self, node: ast.ImportFrom) -> None:
        module = "." * node.level + (node.module or "")
        for alias in node.names:
            if alias.name == "*":
                self._note(alias, _imported(module))
                # Many projects get `tf` this way, from a file of their own.
                self.scope.setdefault("tf", ())
            else:
                steps = self.scope[alias.asname or alias.name] = _imported(f"{module}.{alias.name}")
                self._note(alias, steps)

    def visit_Attribute(self, node: ast.Attribute) -> None:
        steps = self._meaning(node)
        if isinstance(node.ctx, ast.Load) and steps:
            self._note(node, steps)
        else:
            self.assigned.add(steps)
            self.visit(node.value)

    def visit_Name(self, node: ast.Name) -> None:
        if not isinstance(node.ctx, ast.Load):
            self.scope[node.id] = None

    def visit_Assign(self, node: ast.Assign) -> None:
        self.visit(node.value)
        meaning = self._meaning(node.value)
        for target in node.targets:
            self.visit(target)
            if isinstance(target, ast.Name):
                self.scope[target.id] = meaning

    def visit_Try(self, node: ast.Try) -> None:
        outside = self.guarded
        self.guarded = outside or any(map(_is_fallback, node.handlers))
        for statement in node.body:
            self.visit(statement)
        self.guarded = outside
        # What follows is read as if the `try` succeeded.
        self._visit_apart(node.handlers)
        for statement in node.orelse + node.finalbody:
            self.visit(statement)

    def _visit_function(self, node: Function) -> None:
        for outer in [node.args, *getattr(node, "decorator_list", ())]:
            self.visit(outer)
        if not isinstance(node, ast.Lambda):
            self.scope[node.name] = None
        parameters = (x.arg for x in ast.walk(node.args) if isinstance(x, ast.arg))
        self.waiting.append((node, self.scope.new_child(dict.fromkeys(parameters))))

    visit_FunctionDef = visit_AsyncFunctionDef = visit_Lambda = _visit_function

    def visit_ClassDef(self, node: ast.ClassDef) -> None:
        self._visit_apart(ast.iter_child_nodes(node))
        self.scope[node.name] = None

    def _visit_comprehension(self, node: Comprehension) -> None:
        # Its loops bind names for the expression that comes before them.
        self._visit_apart(sorted(ast.iter_child_nodes(node), key=lambda x: isinstance(x, ast.expr)))

    visit_ListComp = visit_SetComp = visit_DictComp = visit_GeneratorExp = _visit_comprehension
