gcc -g -o subject /case/subject.c
gdb --batch -ex 'break twice' -ex run -ex 'printf "argument %d\n", n' -ex finish -ex 'printf "returned %d\n", $' ./subject >log
./subject wait &
timeout 60 sh -c 'until [ -e waiting ]; do sleep 0.1; done'
gdb --batch --pid $! -ex 'printf "attached %d\n", secret' >>log
cat log >&2
grep -E '^(argument|returned|attached) ' log
