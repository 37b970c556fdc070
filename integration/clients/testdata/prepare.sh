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
printf 'import greeter\n\ndef test_greeting():\n    assert greeter.greet() == "hello"\n' >/tmp/project/test_greeter.py
git -C /tmp/project add .
git -C /tmp/project -c user.name=test -c user.email=test@example commit --quiet --message Greet
git clone --quiet --bare /tmp/project /srv/project.git

mkdir -p /srv/simple/greeter /tmp/wheel/greeter-1.dist-info
cd /tmp/wheel
echo 'def greet(): return "hello"' >greeter.py
printf 'Metadata-Version: 2.1\nName: greeter\nVersion: 1\n' >greeter-1.dist-info/METADATA
printf 'Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n' >greeter-1.dist-info/WHEEL
touch greeter-1.dist-info/RECORD
python3 -m zipfile --create /srv/simple/greeter/greeter-1-py3-none-any.whl greeter.py greeter-1.dist-info

mkdir /srv/apt
cd /srv/apt
echo hello >greeting.deb
printf 'Package: greeting\nVersion: 1\nArchitecture: all\nFilename: ./greeting.deb\nSize: 6\nSHA256: %s\n' \
	"$(sha256sum <greeting.deb | cut -c -64)" >Packages

install -d -o postgres /srv/data
setpriv --reuid postgres --regid postgres --init-groups /usr/lib/postgresql/*/bin/initdb --no-sync --auth trust /srv/data
echo 'host all all all trust' >>/srv/data/pg_hba.conf
