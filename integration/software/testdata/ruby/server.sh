exec puma --workers 2 --threads 2:2 --preload --port 3000 /case/config.ru
