"""Checks that a folder of src includes only itself and the folders of earlier layers.

The layers are the rows of the table in docs/architecture.md.
"""

import re
import sys
from pathlib import Path


def read_layers(document: Path) -> dict[str, int]:
    layers = {}
    for number, line in enumerate(document.read_text().splitlines()):
        if line.startswith("| `src/"):
            for folder in re.findall(r"`src/(\w+)`", line.split("|")[1]):
                layers[folder] = number
    return layers


def find_faults(root: Path) -> list[str]:
    layers = read_layers(root / "docs" / "architecture.md")
    faults = []
    for source in sorted((root / "src").rglob("*.[ch]")):
        name = source.relative_to(root)
        folder = name.parts[1]
        if folder not in layers:
            faults.append(f"{name}: src/{folder} is in no layer")
            continue
        for other in re.findall(r'^\s*#\s*include "([^"/]+)/', source.read_text(), re.MULTILINE):
            if other != folder and layers.get(other, sys.maxsize) >= layers[folder]:
                faults.append(f"{name}: {folder} may not include {other}")
    return faults


if __name__ == "__main__":
    top = Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).resolve().parent.parent
    sys.exit("\n".join(find_faults(top)) or None)
