cp /case/* .
make --jobs 2 >&2
./sum
make --question && echo up to date
