"""Holds HOLD bytes that cannot be reclaimed, retries PEERS for ever, and answers on port 8000."""

import itertools
import os
import signal
import socket
import sys
import threading
import time


def held():
    with open("/proc/self/status") as status:
        return next(int(line.split()[1]) << 10 for line in status if line.startswith("RssAnon:"))


def answer(listener):
    while True:
        with listener.accept()[0] as client:
            client.sendall(b"holding" if held() >= hold else b"not holding")


hold = int(os.environ["HOLD"])
signal.signal(signal.SIGTERM, lambda *_: sys.exit())
threading.Thread(target=answer, args=[socket.create_server(("", 8000))], daemon=True).start()
cache = []
while held() < hold:
    cache.append(b"x" * (1 << 20))

for attempt in itertools.count(1):
    for peer in os.environ["PEERS"].split(","):
        try:
            socket.create_connection(tuple(peer.split(":")))
        except OSError:
            continue
        sys.exit(f"reached {peer}")
    if attempt % 100 == 0:
        print(f"failed {attempt} times")
    time.sleep(0.01)
