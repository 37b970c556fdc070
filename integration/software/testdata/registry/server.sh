exec docker-registry serve /case/config.yml
