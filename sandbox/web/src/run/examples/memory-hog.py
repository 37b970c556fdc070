blocks = []
for count in range(1, 33):
    blocks.append(b"x" * 32 * 2**20)
    print(f"holding {count * 32} MiB", flush=True)
