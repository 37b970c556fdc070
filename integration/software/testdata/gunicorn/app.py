import os
import pwd

from flask import Flask

app = Flask(__name__)


@app.get("/square/<int:n>")
def square(n):
    return f"{n * n} {pwd.getpwuid(os.getuid()).pw_name}\n"
