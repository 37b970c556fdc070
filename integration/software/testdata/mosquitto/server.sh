exec mosquitto -c /case/mosquitto.conf
