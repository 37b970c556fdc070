exec rsyslogd -n -f /case/rsyslog.conf
