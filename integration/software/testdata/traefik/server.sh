mkdir routes
head -c 4M /dev/urandom >blob
python3 -m http.server 8000 &
exec /opt/conda/bin/traefik --global.checkNewVersion=false --global.sendAnonymousUsage=false \
	--entryPoints.web.address=:80 --providers.file.directory=routes
