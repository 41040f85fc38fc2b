"""Keeps the interpreter busy with many kinds of object."""

import ast
import inspect
import time

SOURCE = inspect.getsource(ast)
end = time.process_time() + 0.8
while time.process_time() < end:
    tree = ast.parse(SOURCE)
    compile(tree, "ast", "exec")
    sorted({type(node).__name__ for node in ast.walk(tree)})
    ast.unparse(tree)
