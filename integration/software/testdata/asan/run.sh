gcc -g -fsanitize=address -o subject /case/subject.c
# At each exit the leak checker stops the threads with ptrace.
./subject clean && echo clean
./subject overflow 2>&1 | grep '^SUMMARY' | grep -o heap-buffer-overflow
./subject leak 2>&1 | grep '^SUMMARY' | grep -o '24 byte(s) leaked'
