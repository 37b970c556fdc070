import sys

library, url, key = sys.argv[1:]
headers = {"Authorization": "Bearer " + key} if key else {}
if library == "requests":
    import requests

    response = requests.get(url, headers=headers)
    response.raise_for_status()
    print(response.text)
else:
    from urllib.request import Request, urlopen

    print(urlopen(Request(url, headers=headers)).read().decode())
