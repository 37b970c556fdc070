useradd --create-home guest
postconf myhostname=mail.test mydestination=mail.test default_transport=error maillog_file=/dev/stdout \
	smtpd_peername_lookup=no home_mailbox=Maildir/
newaliases
exec postfix start-fg
