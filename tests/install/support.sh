# shellcheck shell=bash
# Shared by the checks of an installation, which find it by PATH and PKG_CONFIG_PATH.

fail() {
    echo "FAILED: $*" >&2
    exit 1
}

# Moves into an empty folder that is also the home, and is removed at exit with any collector.
enter_scratch() {
    scratch=$(mktemp -d)
    trap leave_scratch EXIT
    cd "$scratch" || exit
    unset "${!FIELDPROF_@}" "${!XDG_@}" DO_NOT_TRACK DEBUGINFOD_URLS
    export HOME=$scratch
}

leave_scratch() {
    stop_collectors
    rm -rf "$scratch"
}

stop_collectors() {
    local job
    for job in $(jobs -p); do
        kill "$job" || true
        wait "$job" || true
    done
}

# Serves ./fieldprof.db on a free port, and sets FIELDPROF_URL.
start_collector() {
    mkfifo announcement
    fieldprof serve --listen 127.0.0.1:0 >announcement 2>collector.log &
    FIELDPROF_URL=$(head -n 1 announcement | grep -o 'http://[^ ]*[0-9]')
    export FIELDPROF_URL
    rm announcement
}

# usage: expect PATTERN COMMAND...
expect() {
    local output
    output=$("${@:2}" 2>&1) || fail "${*:2}: $output"
    grep -qE -- "$1" <<<"$output" || fail "${*:2}: no $1 in: $output"
}
