cp /case/* .
python3 -m pytest --quiet >report || { cat report; exit 1; }
grep -o '[0-9]* passed' report
