"""Carries one request from stdin to the bridge, which it starts if need be, and the answer to stdout."""

import fcntl
import json
import os
import socket
import sys

# A bridge outlives an upgrade of the service, so its protocol may grow and may not change.
# /dev/shm is in no snapshot.
FOLDER = ("/dev/shm" if os.access("/dev/shm", os.W_OK) else "/tmp") + "/hardened-jupyter"
END = b'{"type": "end_of_execution"}\n'


def refuse(message: str) -> None:
    print(json.dumps({"status": 404, "message": message}))
    sys.exit()


def start_bridge(sources: dict) -> None:
    import importlib.util
    import subprocess

    if not importlib.util.find_spec("jupyter_client"):
        refuse("this sandbox has no Jupyter; install python3-ipykernel with apt, or ipykernel with pip")
    for name, source in sources.items():
        with open(name, "w") as file:
            file.write(source)
    if os.path.exists("socket"):
        os.unlink("socket")
    with socket.socket(socket.AF_UNIX) as listener, open("log", "w") as log:
        listener.bind("socket")
        listener.listen(128)
        subprocess.Popen([sys.executable, "bridge.py"], stdin=listener, stdout=log, stderr=log, start_new_session=True)


def connect(sources: dict) -> socket.socket:
    os.makedirs(FOLDER, mode=0o700, exist_ok=True)
    os.chdir(FOLDER)
    with open("lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        bridge = socket.socket(socket.AF_UNIX)
        if bridge.connect_ex("socket"):
            start_bridge(sources)
            bridge = socket.socket(socket.AF_UNIX)
            bridge.connect("socket")
        return bridge


def main() -> None:
    sources = json.loads(sys.stdin.buffer.readline())
    request = sys.stdin.buffer.readline()
    bridge = connect(sources)
    bridge.sendall(request)
    for line in bridge.makefile("rb"):
        sys.stdout.buffer.write(line)
        sys.stdout.flush()
        if line == END:
            return
    raise ConnectionError


try:
    main()
except ConnectionError:
    sys.exit(f"the bridge to Jupyter has ended, with all contexts; see {FOLDER}/log")
