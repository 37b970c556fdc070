print("counting down", flush=True)

remaining = 7
while remaining != 0:
    remaining -= 2

print("lift-off")
