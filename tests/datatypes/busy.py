"""Keeps the interpreter busy with many kinds of object."""

import ast
import inspect

SOURCE = inspect.getsource(ast)
for _ in range(12):
    tree = ast.parse(SOURCE)
    compile(tree, "ast", "exec")
    sorted({type(node).__name__ for node in ast.walk(tree)})
    ast.unparse(tree)
