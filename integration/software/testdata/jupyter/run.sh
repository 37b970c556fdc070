python3 /case/work.py
