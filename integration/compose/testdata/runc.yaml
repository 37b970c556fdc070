# With no broker, the application holds the key and verifies the API by itself.
services:
  web: {runtime: runc}
  db: {runtime: runc}
  cache: {runtime: runc}
  app:
    runtime: runc
    environment:
      API_TOKEN: ${KEY}
      REQUESTS_CA_BUNDLE: /roots.pem
    volumes: ["${ROOTS}:/roots.pem:ro"]
