"""A web service. /query/HOST asks a database, and /reach/HOST:PORT says how a connection went."""

import socket
import subprocess
from http.server import BaseHTTPRequestHandler, HTTPServer


def query(host):
    return subprocess.run(["sh", "-eu", "/case/client.sh", "psql", host], stdout=subprocess.PIPE, stderr=subprocess.STDOUT).stdout


def reach(address):
    try:
        socket.create_connection(tuple(address.split(":"))).close()
    except OSError as error:
        return error.strerror.encode()
    return b"connected"


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        _, action, target = self.path.split("/")
        answer = {"query": query, "reach": reach}[action](target)
        self.send_response(200)
        self.end_headers()
        self.wfile.write(answer)


HTTPServer(("", 8000), Handler).serve_forever()
