//go:build lane

package software

import "testing"

// Those with no user start as root, and drop to their own if their usual image does.
var services = []workload{
	{"postgresql", shared, "--user postgres", "processed: 200/200\nbalanced t\nWorkers Launched: 2\nrestored 100000"},
	{"mariadb", extra, "", "sum 50005000\nrestored 10000"},
	{"mongodb", extra, "", "sum 500500\nfound by script 10"},
	{"redis", shared, "--user redis", "counter 2000\nscript 2001\nsaved ok\nrewritten ok\nreloaded 2001"},
	{"valkey", extra, "", "OK\nreplicated 2000"},
	{"memcached", extra, "", "STORED\n1000\nas memcache"},
	{"etcd", extra, "", "keys 10\nlocked\nSnapshot saved"},
	{"influxdb", extra, "", "load,0,500500\nrestored"},
	{"openldap", extra, "", "found 100\ndn:cn=42,o=shop"},

	{"rabbitmq", extra, "", "sum 5050\njobs"},
	{"mosquitto", extra, "", "sum 5050\nsaved by mosquitto"},
	{"nats", extra, "", "streams 1\nmessages 100"},
	{"zookeeper", extra, "", "second\ndataVersion = 1"},
	{"celery", extra, "", "sum 338350"},

	{"nginx", shared, "", "sent intact\nproxied intact\nworkers www-data\nreloaded"},
	{"apache", extra, "--stop-signal WINCH", "script as www-data\nsent intact\nComplete 500\nFailed 0"},
	{"haproxy", extra, "--stop-signal USR1", "50 to 8001\n50 to 8002\nreloaded"},
	{"caddy", extra, "", "HTTP/2 intact\nHTTP/3 intact"},
	{"traefik", extra, "", "before the route 404\nproxied intact"},
	{"varnish", extra, "", "cached intact\nafter a ban 404"},
	{"squid", extra, "", "tunnelled intact\ncached intact"},

	{"tomcat", extra, "", "visit 100"},
	{"php", extra, "--stop-signal QUIT", "visit 50 as www-data, cached"},
	{"ruby", extra, "--stop-signal INT", `{"sum":5050,"child":42}`},
	{"gunicorn", extra, "", "sum 338350 as www-data"},
	{"uwsgi", extra, "", "visit 100"},

	{"ssh", shared, "", "guest\n/dev/pts/0\ncopied intact\nforwarded SSH-2.0"},
	{"rsync", extra, "", "Number of regular files transferred: 1\ncopied intact"},
	{"registry", extra, "", "pushed 201\npulled intact"},
	{"postfix", extra, "", "Subject: by SMTP\nSubject: by sendmail"},
	{"bind", extra, "", "\"added\"\ntransferred 5"},
	{"dnsmasq", extra, "", "192.0.2.1\ndb.test."},

	{"prometheus", extra, nobody, "self up 1\nsnapshot success"},
	{"node-exporter", extra, nobody, "cpu 1\nfilesystem 1\nmeminfo 1\nnetclass 1\nnetdev 1\nuname 1"},
	{"rsyslog", extra, "", "20 by imptcp\n20 by imudp\n20 by imuxsock"},
	{"cron", extra, "", "ran as guest"},
	{"supervisor", extra, "", "files: added process group\nrestarted as www-data"},
}

func TestServices(t *testing.T) { testEach(t, "hardened", workload.serve, services) }
