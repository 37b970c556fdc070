#compdef hardened
# The program is asked for its commands and options. It is given only command names, so that completing can never act.

_hardened_commands() { hardened "$@" --generate-bash-completion 2>/dev/null | cut -d: -f1 }

local word
local -a chosen choices
choices=($(_hardened_commands))
for word in ${words[2,CURRENT-1]}; do
	if (( ${choices[(Ie)$word]} )); then
		chosen+=($word)
		choices=($(_hardened_commands $chosen))
	fi
done
if [[ $words[CURRENT] == -* ]]; then
	choices=($(hardened $chosen --help 2>/dev/null | sed -n 's/^ *\(--[a-z-]*\).*/\1/p'))
elif [[ $chosen == *install ]]; then
	choices=(containerd docker k3s rke2 buildkit)
elif [[ $chosen == audit ]]; then
	choices=(verify)
fi
compadd -- $choices || _files
