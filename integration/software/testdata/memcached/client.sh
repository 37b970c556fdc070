await nc -z 127.0.0.1 11211
{
	printf 'set counter 0 0 1\r\n0\r\n'
	for _ in $(seq 999); do printf 'incr counter 1 noreply\r\n'; done
	printf 'incr counter 1\r\nquit\r\n'
} | nc 127.0.0.1 11211 | tr -d '\r'
echo "as $(ps -p 1 -o user=)"
