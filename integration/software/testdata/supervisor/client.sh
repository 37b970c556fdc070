await supervisorctl pid
cp /case/files.conf /etc/supervisor/conf.d
supervisorctl update
await curl -sf 127.0.0.1:8000
first=$(supervisorctl pid files)
kill -KILL "$first"
await test ! -d "/proc/$first"
await curl -sf 127.0.0.1:8000
echo "restarted as $(ps -o user= -p "$(supervisorctl pid files)")"
