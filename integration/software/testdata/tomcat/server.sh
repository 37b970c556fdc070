export CATALINA_BASE=/var/lib/tomcat10
install -D -m 644 -t $CATALINA_BASE/webapps/shop /case/count.jsp
exec gosu tomcat /usr/share/tomcat10/bin/catalina.sh run
