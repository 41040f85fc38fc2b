"""Very short calls, whose stacks can be checked, since each function has only one caller.

Under a trunk `trunk0`, `trunk1`, ... is a binary tree, in which `node_ab` calls `node_aba` and
`node_abb`. A profiler that mixes two moments gives a stack that is no path in it.
"""

import time

TREE_DEPTH = 4


def tree(name, depth):
    if depth == 1:
        return f"def {name}(x): return x + 1\n"
    own = f"def {name}(x): return {name}a(x) + {name}b(x)\n"
    return own + tree(name + "a", depth - 1) + tree(name + "b", depth - 1)


def build(frames):
    """A function of a count of rounds. Its innermost calls are that many frames deep."""
    last = frames - TREE_DEPTH - 1
    source = "".join(f"def trunk{i}(n): trunk{i + 1}(n)\n" for i in range(last))
    source += f"def trunk{last}(n):\n for i in range(n): node_(i)\n" + tree("node_", TREE_DEPTH)
    names = {}
    exec(compile(source, "tree.py", "exec"), names)
    return names["trunk0"]


def run(seconds, nap=0, frames=20):
    work = build(frames)
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        work(300)
        if nap:
            time.sleep(nap)


def own_frames(stack):
    return [name for name in stack if name.startswith(("trunk", "node_"))]


def is_possible(stack, frames=20):
    """`stack` is a list of names, outermost first."""
    names = own_frames(stack)
    path = [f"trunk{i}" for i in range(frames - TREE_DEPTH)]
    if names and names[-1].startswith("node_"):
        path += [names[-1][:end] for end in range(len("node_"), len(names[-1]) + 1)]
    return names == path[: len(names)]
