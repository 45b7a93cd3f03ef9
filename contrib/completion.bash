# shellcheck shell=bash
# Bash completion for wikiquery, wikictl and Maui's command names.
# Commands and options are read from --help, so that they cannot fall behind.

# The first column of a wikiquery listing.
_wikisched_list() {
    wikiquery "$@" 2>/dev/null | awk '/^No .*\.$/ { exit } NR > 1 { sub(/[*+].*/, "", $1); print $1 }'
}

_wikisched_operands() {
    case $1 in
    job | checkjob | cancel | canceljob) _wikisched_list jobs --limit 1000 ;;
    suspend | resume) _wikisched_list jobs --active --limit 1000 ;;
    release | releasehold) _wikisched_list jobs --blocked --limit 1000 ;;
    hold | sethold | run | runjob | priority | showstart) _wikisched_list jobs --queued --limit 1000 ;;
    node | nodes | checknode | timeline) _wikisched_list nodes ;;
    unreserve | releaseres) _wikisched_list reservations ;;
    esac
}

_wikisched() {
    local current=$2 previous=$3 words='' command=${1##*/} help=("$1")
    if [[ $command == wikiquery || $command == wikictl ]]; then
        command=$(printf '%s\n' "${COMP_WORDS[@]:1:COMP_CWORD-1}" |
            awk 'skip { skip = 0; next } /^--config$/ { skip = 1 } /^[a-z]/ { print; exit }')
        help+=(${command:+"$command"})
    fi

    if [[ $previous == --config || $previous == --svg || $previous == --html ]]; then
        return # file names, by default
    elif [[ $previous == --partition || $previous == -p && $command != diagnose ]]; then
        words=$(_wikisched_list partitions)
    elif [[ $current == -* ]]; then
        words=$("${help[@]}" --help | awk 'match($0, /^  (-., |    )--[a-z-]+/) { print substr($0, 7, RLENGTH - 6) }')
    elif [[ -z $command ]]; then
        words=$("$1" --help | awk '/^  [a-z]/ { print $1 }')
    else
        words=$(_wikisched_operands "$command")
    fi
    # Not compgen -W, which would expand a $(...) in a name.
    mapfile -t COMPREPLY < <(prefix=$current awk '$0 != "" && substr($0, 1, length(ENVIRON["prefix"])) == ENVIRON["prefix"] ""' <<<"$words")
}

complete -o default -F _wikisched wikiquery wikictl showq checkjob checknode showstart showbf \
    showres setres releaseres diagnose sethold releasehold setspri setqos runjob canceljob \
    schedctl showconfig showstats
