await nc -z 127.0.0.1 27017
python3 /case/client.py
