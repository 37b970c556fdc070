# shellcheck shell=bash
# The program is asked for its commands and options. It is given only command names, so that completing can never act.

_hardened_commands() { hardened "$@" --generate-bash-completion 2>/dev/null | cut -d: -f1; }

_hardened() {
	local word choices chosen=() current=${COMP_WORDS[COMP_CWORD]}
	choices=$(_hardened_commands)
	for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
		if [[ -n $word ]] && grep -qxFe "$word" <<<"$choices"; then
			chosen+=("$word")
			choices=$(_hardened_commands "${chosen[@]}")
		fi
	done
	if [[ $current == -* ]]; then
		choices=$(hardened "${chosen[@]}" --help 2>/dev/null | sed -n 's/^ *\(--[a-z-]*\).*/\1/p')
	elif [[ ${chosen[*]} == *install ]]; then
		choices="containerd docker k3s rke2 buildkit"
	elif [[ ${chosen[*]} == audit ]]; then
		choices=verify
	fi
	mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$current")
}

complete -o default -F _hardened hardened
