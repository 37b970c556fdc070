exec gunicorn --chdir /case --bind :80 --user www-data --workers 2 --max-requests 40 --timeout 200 app:app
