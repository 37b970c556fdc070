import getpass
from concurrent.futures import ThreadPoolExecutor

getpass.getuser()  # the C library tries nscd's Unix socket for this
with ThreadPoolExecutor() as pool:
    print(pool.submit(sum, range(int(input()) + 1)).result())
