exec uwsgi --plugin python3 --http-socket :80 --uid www-data --gid www-data --master --processes 2 --thunder-lock \
	--cache2 name=counts,items=10 --die-on-term --disable-logging --wsgi-file /case/app.py
