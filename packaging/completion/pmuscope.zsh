#compdef pmuscope
# Completion for zsh. Commands and options come from --help, and names from `pmuscope list`.

local program=${(Q)${words[1]/#\~/$HOME}} help
local -a command_words whole_line=("${(@Q)words}") specs match mbegin mend

# Completes the last of a list of names, for the machine and the tables on the command line.
_pmuscope_names() {
    local -a given names expl
    local i
    for ((i = 2; i < $#whole_line; i++)); do
        case $whole_line[i] in
        --machine | --tables) given+=($whole_line[i] ${whole_line[i + 1]/#\~/$HOME}) ;;
        --machine=* | --tables=*) given+=($whole_line[i]) ;;
        esac
    done
    names=(${(f)"$($program list --raw-dump $given "$@" 2>/dev/null)"})
    compset -P '*[,\{]'
    _wanted $1 expl $1 compadd -M 'm:{a-zA-Z}={A-Za-z}' -a names
}

# usage: _pmuscope_action LONG-NAME VALUE DESCRIPTION      Sets REPLY to an action of _arguments.
_pmuscope_action() {
    case "$1 $2" in
    *' EVENTS') REPLY='{_pmuscope_names events}' ;;
    '--metrics '*) REPLY='{_pmuscope_names metrics groups}' ;;
    *' PMU') REPLY='{_pmuscope_names pmus}' ;;
    *' FORMAT') REPLY="(${(j: :)${(@M)${(@s: :)${3//,/}}:#(text|csv|json|markdown|html|svg|folded)}})" ;;
    *' '(DIR|FOLDER)) REPLY='_files -/' ;;
    *' '(FILE|PATH|OLD)) REPLY=_files ;;
    *) REPLY=' ' ;;
    esac
}

[[ $words[2] == help && CURRENT -gt 2 ]] && shift words && ((CURRENT--))
while help=$($program $command_words --help 2>/dev/null) || return 1
    [[ ${help%%$'\n'*} == *' COMMAND [OPTIONS]' ]]; do
    if ((CURRENT == 2)); then
        specs=(${${(M)${(f)help}:#  [a-z]*}/(#b)  ([^ ]##) ##/$match[1]:})
        _describe command specs
        return
    fi
    command_words+=($words[2])
    shift words
    ((CURRENT--))
done

local entry REPLY short long value about
for entry in ${(f)${help//$'\n'        #(#b)([^ ])/  $match[1]}}; do
    [[ $entry =~ '^  (-[^-])?,? *(--[a-z0-9-]+)?( [A-Z][^ ]*|\[=[A-Z]+\])?  +(.*)' &&
        -n $match[1]$match[2] ]] || continue
    short=$match[1] long=$match[2] value=${match[3]# } about=$match[4]
    _pmuscope_action "$long" "$value" "$about"
    about="[${${about//  ##/ }//(#m)[][:\\]/\\$MATCH}]"
    case $value in
    '') specs+=(${short:+"*$short$about"} ${long:+"*$long$about"}) ;;
    \[*) specs+=(${short:+"*$short-$about:: : "} ${long:+"*$long=-$about:: : "}) ;;
    *)
        about+=":${${(L)value}//:/\\:}:$REPLY"
        specs+=(${short:+"*$short+$about"} ${long:+"*$long=$about"})
        ;;
    esac
done

case ${help%%$'\n'*} in
*EVENTS...) specs+=('*:event:{_pmuscope_names events}') ;;
*KIND...*) specs+=('*:kind:(events metrics groups pmus hw cache sw tracepoint)') ;;
*'[COMMAND...]'*) specs+=('(-)1:command:_command_names -e' '*::argument:_normal') ;;
*) specs+=('*:file:_files') ;;
esac
_arguments -s -S '--help[list the options]' $specs
