"""Two threads compete for the GIL, beside an idle pool. Then an event loop has nothing to do."""

import asyncio
import threading
import time
from concurrent.futures import ThreadPoolExecutor


def spin():
    end = time.thread_time() + 0.2
    while time.thread_time() < end:
        sum(range(100))


def nap():
    time.sleep(0.2)


async def block_the_loop():
    await asyncio.sleep(0.2)
    nap()


def serve():
    asyncio.run(block_the_loop())


with ThreadPoolExecutor(1) as pool:
    pool.submit(nap).result()
    threads = [threading.Thread(target=spin) for _ in range(2)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    serve()
