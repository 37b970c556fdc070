# Finishes the image, so that no container has to compile or initialise anything.
cd /case
javac Fetch.java
keytool -importcert -noprompt -cacerts -storepass changeit -alias outside -file outside.pem
cat outside.pem >>/etc/ssl/certs/ca-certificates.crt
openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc -keyout intranet.key -out intranet.pem \
	-subj /CN=intranet.example -addext subjectAltName=DNS:intranet.example
install -D -m 644 -t roots intranet.pem
openssl rehash roots

ssh-keygen -q -t ed25519 -N '' -f key
install -D key.pub /root/.ssh/authorized_keys

git init --quiet /tmp/project
echo hello >/tmp/project/greeting
git -C /tmp/project add greeting
git -C /tmp/project -c user.name=test -c user.email=test@example commit --quiet --message Greet
git clone --quiet --bare /tmp/project /srv/project.git

mkdir /srv/apt
cd /srv/apt
echo hello >greeting.deb
printf 'Package: greeting\nVersion: 1\nArchitecture: all\nFilename: ./greeting.deb\nSize: 6\nSHA256: %s\n' \
	"$(sha256sum <greeting.deb | cut -c -64)" >Packages

install -d -o postgres /srv/data
setpriv --reuid postgres --regid postgres --init-groups /usr/lib/postgresql/*/bin/initdb --no-sync --auth trust /srv/data
echo 'host all all all trust' >>/srv/data/pg_hba.conf
