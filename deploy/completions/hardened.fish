# The program is asked for its commands and options. It is given only command names, so that completing can never act.

function __hardened_commands
    hardened $argv --generate-bash-completion 2>/dev/null | cut -d: -f1
end

function __hardened_choices
    set -l chosen
    set -l choices (__hardened_commands)
    for word in (commandline -opc)[2..]
        if contains -- $word $choices
            set -a chosen $word
            set choices (__hardened_commands $chosen)
        end
    end
    if string match -q -- '-*' (commandline -ct)
        hardened $chosen --help 2>/dev/null | sed -n 's/^ *\(--[a-z-]*\).*/\1/p'
    else if string match -q -- '*install' "$chosen"
        printf '%s\n' containerd docker k3s rke2 buildkit
    else if test "$chosen" = audit
        echo verify
    else
        string join \n -- $choices
    end
end

complete -c hardened -a '(__hardened_choices)'
