# usage: client.sh CLIENT HOST [KEY]. It prints "hello" if the host answered.
client=$1 host=$2 key=${3-}
url=https://$host/hello
cd "$(mktemp -d)"

case $client in
curl) curl --silent --show-error --fail ${key:+--oauth2-bearer "$key"} "$url" ;;
urllib | requests) python3 /case/fetch.py "$client" "$url" "$key" ;;
node) node /case/fetch.mjs "$url" "$key" ;;
java) java -cp /case Fetch "$url" "$key" ;;
go) /case/fetch "$url" "$key" ;;
git-https)
	git clone --quiet "https://${key:+git:$key@}$host/git/project.git"
	cat project/greeting
	;;
git-ssh)
	GIT_SSH_COMMAND='ssh -i /case/key -o StrictHostKeyChecking=accept-new' git clone --quiet "root@$host:/srv/project.git"
	cat project/greeting
	;;
apt)
	echo "deb [trusted=yes] https://$host/apt ./" >/etc/apt/sources.list
	echo "${key:+machine $host login apt password $key}" >/etc/apt/auth.conf
	# It would wait between its tries, even for a name that does not exist.
	apt-get update --error-on=any --option Acquire::Retries=0 >&2
	apt-get download greeting >&2
	cat greeting_*.deb
	;;
psql) psql "host=$host user=postgres sslmode=require" --tuples-only --no-align --command "select 'hello'" ;;
esac
