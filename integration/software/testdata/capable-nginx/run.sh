getcap /opt/capable/nginx
/opt/capable/nginx -e stderr -c /case/nginx.conf
curl -sSf 127.0.0.1
