PATH=$(echo /usr/lib/postgresql/*/bin):$PATH
initdb --auth trust data
exec postgres -D data -k /tmp
