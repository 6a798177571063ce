"""Holds the package to the table of docs/architecture.md."""

import ast
import re

from support import REPOSITORY


def imported(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{each.name}".split(".") for each in node.names)
        elif isinstance(node, ast.Import):
            yield from (each.name.split(".") for each in node.names)


def test_each_part_imports_only_those_listed_before_it():
    page, package = (REPOSITORY / "docs/architecture.md").read_text(), REPOSITORY / "mdvpose_ros"
    cells = " ".join(re.findall(r"(?m)^\| (`.*?) \|", page))
    order = ["msg", *re.findall(r"`(\w+)(?:/|\.py)`", cells)]
    for path in package.rglob("[a-z]*.py"):
        own = path.relative_to(package).parts[0].removesuffix(".py")
        used = {names[1] for names in imported(path) if names[0] == "mdvpose_ros"}
        assert used <= set(order[: order.index(own) + 1]), path
