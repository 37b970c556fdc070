await sh -c 'echo srvr | nc -w 5 127.0.0.1 2181 | grep standalone'
printf '%s\n' 'create /leader first' 'set /leader second' 'get -s /leader' quit |
	java -cp /usr/share/java/zookeeper.jar org.apache.zookeeper.ZooKeeperMain -waitforconnection | grep -E '^(second|dataVersion)'
