set -- --id reader --disable-clean-session --qos 2 --topic readings
await mosquitto_sub "$@" -E
seq 100 | mosquitto_pub --qos 2 --topic readings --stdin-line
mosquitto_sub "$@" -C 100 | awk '{ sum += $1 } END { print "sum", sum }'
kill -USR1 1
await test -s /var/lib/mosquitto/mosquitto.db
echo "saved by $(stat -c %U /var/lib/mosquitto/mosquitto.db)"
