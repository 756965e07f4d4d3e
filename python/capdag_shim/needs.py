"""Says what the user's files import, and which variables they read, without running them."""

from __future__ import annotations

import ast
import json
import os
import sys
from collections.abc import Iterator
from importlib import util
from pathlib import Path

from .errors import is_installed

Use = dict[str, object]


def report(modules: list[str]) -> None:
    imports: list[Use] = []
    variables: list[Use] = []
    for module in map(os.path.realpath, modules):
        sys.path[0] = os.path.dirname(module)
        files = [module]
        for file in files:
            for node, is_sure in _nodes_of(file):
                use = {"file": file, "isSure": is_sure}
                variables += [{**use, "name": name} for name in _variables_in(node)]
                for name, folder in _imports_in(node, file):
                    own = _own_files(name, folder or sys.path[0])
                    files += [each for each in own if each not in files]
                    if not own and not folder:
                        imports += [{**use, **each} for each in _package(name.split(".")[0])]
    version = sys.version.split()[0]
    facts = {"version": version, "executable": sys.executable}
    print(json.dumps({**facts, "imports": imports, "variables": variables}))


def _nodes_of(file: str) -> Iterator[tuple[ast.AST, bool]]:
    """Each with whether it is outside every `if` and `try`."""
    try:
        due: list[tuple[ast.AST, bool]] = [(ast.parse(Path(file).read_bytes()), True)]
    except (SyntaxError, ValueError, OSError):
        return  # Loading the module says what is wrong with it.
    for node, is_sure in due:
        yield node, is_sure
        is_branch = isinstance(node, (ast.If, ast.IfExp, ast.Try))
        due += [(child, is_sure and not is_branch) for child in ast.iter_child_nodes(node)]


def _variables_in(node: ast.AST) -> list[str]:
    if not isinstance(node, ast.Subscript) or not isinstance(node.ctx, ast.Load):
        return []
    is_read = ast.unparse(node.value) in ("os.environ", "environ")
    return [str(node.slice.value)] if is_read and isinstance(node.slice, ast.Constant) else []


def _imports_in(node: ast.AST, file: str) -> list[tuple[str, str | None]]:
    """Dotted names, each with the folder that it starts from if it is relative."""
    if isinstance(node, ast.Import):
        return [(alias.name, None) for alias in node.names]
    if not isinstance(node, ast.ImportFrom):
        return []
    folder = os.path.normpath(os.path.join(file, *[".."] * node.level)) if node.level else None
    return [(".".join(filter(None, [node.module, each.name])), folder) for each in node.names]


def _own_files(name: str, folder: str) -> list[str]:
    """The user's files that importing this name would run."""
    files: list[str] = []
    for part in name.split("."):
        folder = os.path.join(folder, part)
        files += filter(os.path.isfile, [f"{folder}.py", os.path.join(folder, "__init__.py")])
    return files


def _package(name: str) -> list[Use]:
    """Nothing for a module of Python's own."""
    if name in sys.builtin_module_names or name == "__main__":
        return []
    spec = util.find_spec(name)
    origin = (spec and spec.origin) or ""
    is_standard = is_installed(origin) and "-packages/" not in origin
    if spec and (is_standard or origin == "frozen"):
        return []
    return [{"name": name, "isThere": spec is not None}]
