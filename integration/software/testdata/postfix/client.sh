await nc -z 127.0.0.1 25
printf 'Subject: by SMTP\r\n\r\n' | curl -sS smtp://127.0.0.1 --mail-from root@mail.test --mail-rcpt guest@mail.test --upload-file -
printf 'Subject: by sendmail\n\n' | sendmail guest
await sh -c 'test "$(ls /home/guest/Maildir/new | wc -l)" = 2'
grep -h Subject /home/guest/Maildir/new/* | LC_ALL=C sort
