export RESTIC_REPOSITORY=store RESTIC_PASSWORD=word
cp -r /usr/share/perl5/Debconf tree
restic init >&2
restic backup tree >&2
restic restore latest --target copy >&2
diff -r tree copy/tree && echo restored intact
restic check --read-data | tail -n 1
