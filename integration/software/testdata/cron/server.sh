useradd --create-home guest
echo '* * * * * echo "ran as $(whoami)" >ran.part && mv ran.part ran' | crontab -u guest -
exec tini -- cron -f
