await curl -sf --output metrics 127.0.0.1:9100/metrics
for collector in ${COLLECTORS:-cpu filesystem meminfo netclass netdev uname}; do
	echo "$collector $(grep -F "node_scrape_collector_success{collector=\"$collector\"}" metrics | cut -d ' ' -f 2)"
done
