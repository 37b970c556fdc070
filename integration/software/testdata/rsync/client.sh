await rsync 127.0.0.1::
cp -r /usr/share/perl5/Debconf tree
ln tree/Db.pm tree/link
rsync --archive --hard-links --compress tree/ 127.0.0.1::store
echo changed >>tree/Db.pm
rsync --recursive --times --hard-links --stats tree/ 127.0.0.1::store | grep 'files transferred'
diff -r tree store && echo copied intact
