await valkey-cli -e ping
python3 /case/tasks.py
