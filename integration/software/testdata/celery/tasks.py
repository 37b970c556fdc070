from celery import Celery, group

app = Celery(broker="redis://127.0.0.1", backend="redis://127.0.0.1")


@app.task(name="square")
def square(n):
    return n * n


if __name__ == "__main__":
    print("sum", sum(group(square.s(n) for n in range(1, 101))().get(timeout=200)))
