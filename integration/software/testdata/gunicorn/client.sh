await curl -sf 127.0.0.1/square/0
curl -sSf '127.0.0.1/square/[1-100]' | awk '{ sum += $1 } END { print "sum", sum, "as", $2 }'
