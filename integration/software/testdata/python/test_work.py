import asyncio
import math
import multiprocessing
import sqlite3
from multiprocessing import shared_memory

import pytest


@pytest.fixture(params=["fork", "spawn", "forkserver"])
def context(request):
    return multiprocessing.get_context(request.param)


def test_pool(context):
    with context.Pool(2) as pool:
        assert pool.map(math.factorial, range(6)) == [1, 1, 2, 6, 24, 120]


def increment(name, lock):
    memory = shared_memory.SharedMemory(name)
    with lock:
        memory.buf[0] += 1
    memory.close()


def test_shared_memory(context):
    memory, lock = shared_memory.SharedMemory(create=True, size=1), context.Lock()
    children = [context.Process(target=increment, args=(memory.name, lock)) for _ in range(3)]
    for child in children:
        child.start()
    for child in children:
        child.join()
    assert memory.buf[0] == 3
    memory.unlink()


def test_asyncio_subprocess():
    async def echo():
        child = await asyncio.create_subprocess_exec("echo", "hello", stdout=asyncio.subprocess.PIPE)
        return await child.communicate()

    assert asyncio.run(echo()) == (b"hello\n", None)


def test_sqlite(tmp_path):
    sqlite3.connect(tmp_path / "db").executescript("pragma journal_mode = wal; create table t as select 42")
    assert sqlite3.connect(tmp_path / "db").execute("select * from t").fetchall() == [(42,)]
