exec python3 -u /case/service.py
