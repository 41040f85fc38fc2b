#!/usr/bin/env python3
"""Usage: embed_page.py OUT.c PAGE.html STYLE.css SCRIPT.js...

Joins the page's sources into one document, as two C arrays between which the data goes.
The scripts become one module, so their top-level names must differ.
"""

import base64
import hashlib
import re
import sys
from pathlib import Path


def policy_hash(text: str) -> str:
    return "sha256-" + base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()


def c_array(name: str, text: str) -> str:
    return f"const unsigned char {name}[] = {{{','.join(map(str, text.encode()))},0}};\n"


def main() -> None:
    document, style, *modules = (Path(path).read_text(encoding="utf-8") for path in sys.argv[2:])
    script = re.sub(r"^import [^;]*;\n|^export ", "", "".join(modules), flags=re.MULTILINE)
    for name, text in (("STYLE", style), ("SCRIPT", script)):
        document = document.replace(f"@{name}_HASH@", policy_hash(text)).replace(f"@{name}@", text)
    head, tail = document.split("@DATA@")
    source = '#include "view/page/parts.h"\n' + c_array("PAGE_HEAD", head)
    Path(sys.argv[1]).write_text(source + c_array("PAGE_TAIL", tail), encoding="utf-8")


if __name__ == "__main__":
    main()
