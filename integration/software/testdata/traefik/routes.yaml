http:
  routers:
    files: {rule: PathPrefix(`/`), service: files}
  services:
    files:
      loadBalancer:
        servers: [{url: "http://127.0.0.1:8000"}]
