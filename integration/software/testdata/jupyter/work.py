from jupyter_client.manager import start_new_kernel

manager, kernel = start_new_kernel(startup_timeout=200)


def show(message):
    if message["msg_type"] == "stream":
        print(message["content"]["text"].strip())
        if "sleeping" in message["content"]["text"]:
            manager.interrupt_kernel()


for cell in [
    "import numpy; print('trace', int((numpy.ones((200, 200)) @ numpy.ones((200, 200))).trace()))",
    "!echo from a shell",
    "import time; print('sleeping', end='', flush=True); time.sleep(200)",
]:
    reply = kernel.execute_interactive(cell, output_hook=show)
print(reply["content"]["ename"])
manager.shutdown_kernel()
