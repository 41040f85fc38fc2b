"""Requests to the web servers that tests start."""

import urllib.request

WITHOUT_PROXY = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def fetch(listener, page=""):
    """The body of a page of the server that has taken over this listening socket."""
    address = f"http://127.0.0.1:{listener.getsockname()[1]}/{page}"
    with WITHOUT_PROXY.open(address, timeout=60) as response:
        return response.read()
