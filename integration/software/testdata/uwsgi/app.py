import uwsgi


def application(environ, respond):
    """Counts visits in memory that the workers share."""
    uwsgi.lock()
    visits = int(uwsgi.cache_get("visits", "counts") or 0) + 1
    uwsgi.cache_update("visits", str(visits), 0, "counts")
    uwsgi.unlock()
    respond("200 OK", [])
    return [b"visit %d\n" % visits]
