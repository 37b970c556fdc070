install -d -o nobody data
exec gosu nobody /opt/conda/bin/mongod --dbpath data --replSet one --quiet
