exec gosu zookeeper java -Dzookeeper.admin.enableServer=false -cp /usr/share/java/zookeeper.jar \
	org.apache.zookeeper.server.ZooKeeperServerMain 2181 /var/lib/zookeeper
