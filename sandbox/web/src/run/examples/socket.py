import socket

print("opening a socket", flush=True)
connection = socket.socket(socket.AF_INET, socket.SOCK_STREAM)
print("opened", connection)
