"""
A small web shop for bench/gate.py. Usage: shop.py ROUNDS. It prints its port, and serves until
/quit. ROUNDS sets the work in score_risk, and changes nothing else.
"""

import html
import json
import re
import sys
from collections import Counter, OrderedDict
from dataclasses import asdict, dataclass
from decimal import Decimal
from http.server import BaseHTTPRequestHandler, HTTPServer
from typing import Any

SKU = re.compile(r"([A-Z]{3})-(\d+)")
RECENT: OrderedDict[int, str] = OrderedDict()


@dataclass
class Line:
    sku: str
    title: str
    group: str
    cents: int


def parse_line(item: dict[str, Any]) -> Line:
    match = SKU.fullmatch(item["sku"])
    if not match:
        raise ValueError(item["sku"])
    title = " ".join(word.capitalize() for word in item["title"].split())
    return Line(item["sku"], title, match[1], item["cents"] * item["count"])


def add_tax(cents: int) -> Decimal:
    return (Decimal(cents) * Decimal("0.0119")).quantize(Decimal("0.01"))


def score_risk(seed: int, rounds: int) -> int:
    for i in range(rounds):
        seed = (seed * 31 + i) % 1000003
    return seed


def render(lines: list[Line]) -> str:
    return "".join(
        f"<tr><td>{html.escape(line.title)}<td>{add_tax(line.cents)}</tr>" for line in lines
    )


def place_order(order: dict[str, Any]) -> dict[str, Any]:
    lines = sorted(map(parse_line, order["items"]), key=lambda line: (line.group, -line.cents))
    groups: Counter[str] = Counter()
    for line in lines:
        groups[line.group] += line.cents
    RECENT[order["id"]] = page = render(lines)
    if len(RECENT) > 500:
        RECENT.popitem(last=False)
    risk = score_risk(order["id"], int(sys.argv[1]))
    return {"risk": risk, "groups": groups, "top": list(map(asdict, lines[:10])), "page": page}


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers["Content-Length"]))
        self.close_connection = self.path == "/quit"
        answer = (
            b"" if self.close_connection else json.dumps(place_order(json.loads(body))).encode()
        )
        self.send_response_only(200)
        self.send_header("Content-Length", str(len(answer)))
        self.end_headers()
        self.wfile.write(answer)


with HTTPServer(("127.0.0.1", 0), Handler) as server:
    print(server.server_port, flush=True)
    server.handle_request()
