"""A shop. It retries nothing but a pooled connection that has gone stale, so that every failure shows."""

import os

import psycopg
import redis
import requests
from flask import Flask
from psycopg_pool import ConnectionPool

DATABASE_URL, REDIS_URL = os.environ["DATABASE_URL"], os.environ["REDIS_URL"]
AUTHORIZATION = {"Authorization": "Bearer " + os.environ["API_TOKEN"]}

app = Flask(__name__)
database = ConnectionPool(DATABASE_URL, check=ConnectionPool.check_connection, timeout=300)
cache = redis.from_url(REDIS_URL)
session = requests.Session()


def ask(client, path):
    response = client.get("https://api.example.com" + path, headers=AUTHORIZATION)
    response.raise_for_status()
    return response


@app.post("/orders/<int:order>")
def place(order):
    # Some requests make connections of their own, as code with no pool does.
    is_pooled = order % 10 != 0
    price = ask(session if is_pooled else requests, f"/prices/{order}").json()
    with database.connection() if is_pooled else psycopg.connect(DATABASE_URL) as connection:
        stored = connection.execute("insert into orders values (%s, %s) returning price", (order, price)).fetchone()[0]
    with cache.client() if order % 2 else redis.from_url(REDIS_URL) as counters:
        counters.incrby("revenue", price)
    return {"order": order, "price": stored}


@app.get("/ready")
def ready():
    psycopg.connect(DATABASE_URL).close()
    redis.from_url(REDIS_URL).ping()
    return "ready"


@app.get("/known")
def known():
    """All that the application can learn of its key."""
    return {"environment": dict(os.environ), "echo": ask(session, "/echo").text}
