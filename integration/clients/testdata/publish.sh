# Publishes a package that npm can install, and one that apt can, beside those of prepare.sh.
mkdir -p /srv/npm /srv/apt/installable
cd "$(mktemp -d)" || exit

mkdir package
echo '{"name": "greeter", "version": "1.0.0"}' >package/package.json
echo 'module.exports = "hello"' >package/index.js
tar -czf /srv/npm/greeter.tgz package
# The registry leads to a host that the job itself never names.
printf '{"name": "greeter", "dist-tags": {"latest": "1.0.0"}, "versions": {"1.0.0": %s}}' \
	'{"name": "greeter", "version": "1.0.0", "dist": {"tarball": "http://tarballs.example:4873/greeter.tgz"}}' \
	>/srv/npm/greeter

install -d -m 755 deb/DEBIAN deb/opt
echo hello >deb/opt/greeting
printf 'Package: greeting\nVersion: 1\nArchitecture: all\nMaintainer: test\nDescription: test\n' >deb/DEBIAN/control
deb=/srv/apt/installable/greeting.deb
dpkg-deb --build deb $deb
printf 'Filename: ./greeting.deb\nSize: %s\nSHA256: %s\n' "$(wc -c <$deb)" "$(sha256sum <$deb | cut -c -64)" |
	cat deb/DEBIAN/control - >/srv/apt/installable/Packages
