x-usr: &usr ${USR}:/usr:ro

services:
  web:
    image: software
    runtime: hardened-web
    command: [nginx, -g, daemon off;, -c, /etc/nginx/shop.conf]
    stop_signal: SIGQUIT
    ports: ["127.0.0.1:8080:80"]
    volumes: [*usr, "./nginx.conf:/etc/nginx/shop.conf:ro"]
    depends_on: [app]

  app:
    image: software
    runtime: hardened-app
    user: www-data
    working_dir: /app
    command: gunicorn --bind :8000 --workers 2 --threads 4 --timeout 300 app:app
    environment:
      DATABASE_URL: postgresql://shop:word@db/postgres
      REDIS_URL: redis://cache
    volumes: [*usr, "./app.py:/app/app.py:ro"]
    depends_on:
      db: {condition: service_healthy}
      cache: {condition: service_healthy}

  db:
    image: software
    runtime: hardened
    user: postgres
    command: sh -eu /db.sh
    stop_signal: SIGINT
    volumes: [*usr, "./db.sh:/db.sh:ro", "db:/var/lib/postgresql"]
    healthcheck: {test: pg_isready --host 127.0.0.1, start_interval: 2s, start_period: 5m}

  cache:
    image: software
    runtime: hardened
    user: redis
    command: redis-server --dir /var/lib/redis --appendonly yes --protected-mode no
    volumes: [*usr, "cache:/var/lib/redis"]
    healthcheck: {test: redis-cli -e ping, start_interval: 2s, start_period: 5m}

volumes:
  db:
  cache:
