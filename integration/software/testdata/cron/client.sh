await test -f /home/guest/ran
cat /home/guest/ran
