# This template has no sudo, so this script takes its place. Installing the real one replaces it.
user=root
while :; do
	case ${1-} in
	-u | --user) user=${2:?sudo: -u needs a user} && shift ;;
	--user=*) user=${1#*=} ;;
	-i | --login) login=-l shell=yes ;;
	-s | --shell) shell=yes ;;
	-[EHkn] | -[EHkn][EHkn] | --preserve-env | --preserve-env=* | --non-interactive | --set-home) ;;
	-v | --validate) exit 0 ;;
	--) shift && break ;;
	-*) echo "sudo: $1 needs the real sudo, which this template lacks; install it" >&2 && exit 1 ;;
	*) break ;;
	esac
	shift
done
account=$(getent passwd "${user#\#}") || { echo "sudo: unknown user $user" >&2 && exit 1; }
IFS=: read -r user _ uid gid _ home program <<END
$account
END
if [ "${shell-}" ]; then
	[ $# = 0 ] || set -- -c '"$@"' "$program" "$@"
	set -- "$program" ${login:+"$login"} "$@"
fi
[ $# != 0 ] || { echo "usage: sudo [-u USER] [-i | -s] [NAME=VALUE...] COMMAND..." >&2 && exit 1; }
exec /usr/libexec/sandbox-setpriv --reuid "$uid" --regid "$gid" --init-groups env ${login:+-C "$home"} \
	"HOME=$home" "USER=$user" "LOGNAME=$user" "SUDO_USER=$(id -run)" "SUDO_UID=$(id -ru)" "SUDO_GID=$(id -rg)" "$@"
