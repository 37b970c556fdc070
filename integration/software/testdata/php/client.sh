export REQUEST_METHOD=GET SCRIPT_FILENAME=/tmp/index.php
# The opcode cache leaves out a file that has just been written.
cp /case/index.php .
touch -d 2020-01-01 index.php
await nc -z 127.0.0.1 9000
for _ in $(seq 50); do cgi-fcgi -bind -connect 127.0.0.1:9000 </dev/null; done | tail -n 1
