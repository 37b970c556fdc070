# Publishes two packages in a folder, for apt and for pip. The install script of "calling" fetches from another host.
cd "$1"
mkdir apt simple
publish() {
	name=$1 script=$2
	work=$(mktemp -d)
	mkdir -p "$work/deb/DEBIAN" "$work/deb/usr/bin" "$work/$name-1.0" "simple/$name"
	printf '#!/bin/sh\necho %s is installed\n' "$name" | tee "$work/$name-1.0/$name" >"$work/deb/usr/bin/$name"
	printf '#!/bin/sh\n%s\n' "$script" >"$work/deb/DEBIAN/postinst"
	chmod 755 "$work/deb/DEBIAN/postinst" "$work/deb/usr/bin/$name"
	printf 'Package: %s\nVersion: 1.0\nArchitecture: all\nMaintainer: none\nDescription: none\n' "$name" \
		>"$work/deb/DEBIAN/control"
	dpkg-deb --build "$work/deb" "apt/$name.deb"
	{
		cat "$work/deb/DEBIAN/control"
		printf 'Filename: ./%s.deb\nSize: %s\nSHA256: %.64s\n\n' "$name" "$(wc -c <"apt/$name.deb")" \
			"$(sha256sum "apt/$name.deb")"
	} >>apt/Packages

	cat >"$work/$name-1.0/setup.py" <<-END
		import setuptools, subprocess
		subprocess.run("$script", shell=True, check=True)
		setuptools.setup(name="$name", version="1.0", scripts=["$name"])
	END
	tar -C "$work" -czf "simple/$name/$name-1.0.tar.gz" "$name-1.0"
}
publish plain true
publish calling "curl -fsS https://collector.example.net/hello"
