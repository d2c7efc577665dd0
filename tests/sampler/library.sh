#!/usr/bin/env bash
# Checks what the libraries export and need, and what the signal handler can call.
set -euo pipefail

top=$(cd "$(dirname "$0")/../.." && pwd)
export LC_ALL=C

exports() {
    nm -D --defined-only "$1" | awk '$2 != "A" { sub(/@.*/, "", $3); print $3 }' | sort
}

declared=$(cat "$top"/client/fieldprof{,-markers}.h | grep -v '^static' |
    grep -oP '^(FIELDPROF_API |extern )?\w[\w ]* \Kfieldprof_\w+(?=[(;])' | sort)
diff <(echo "$declared") <(exports .libs/libfieldprof.so)
diff <(printf '%s\n' "$declared" fieldprof_preload_yield_ | sort) \
    <(exports .libs/libfieldprof-preload.so)

for library in .libs/libfieldprof{,-preload}.so; do
    dynamic=$(readelf -d "$library")
    diff <(printf '%s\n' libc.so.6 libprotobuf-c.so.1) \
        <(grep -oP 'NEEDED.*\[\K[^]]+' <<<"$dynamic" | grep -v '^ld-linux' | sort)
    grep -q 'FLAGS_1.*NOW.*NODELETE' <<<"$dynamic"
done

# Follows the handler's calls through the library's code, and lists those that leave it.
reached=$(objdump -d --no-show-raw-insn .libs/libfieldprof.so | awk '
    /^[0-9a-f]+ <.*>:$/ { caller = $1; sub(/^0+/, "", caller); if ($2 == "<on_signal>:") first = caller }
    # It compares addresses of code, and calls nothing.
    /^[0-9a-f]+ <markers_own_thread_is_recording>:$/ { caller = "" }
    /^ .*<[^+]*>$/ { calls[caller] = calls[caller] " " ($NF ~ /@/ ? $NF : $(NF - 1)) }
    function visit(target,    callees, count, i) {
        if (seen[target]++) return
        if (target ~ /@/) { gsub(/^<|@.*/, "", target); print target; return }
        count = split(calls[target], callees)
        for (i = 1; i <= count; i++) visit(callees[i])
    }
    END { visit(first) }' | sort -u)
allowed=(__errno_location __libc_stack_end __memcpy_chk __stack_chk_fail _dl_find_object _r_debug
    clock_gettime gettid memcpy memset pthread_self syscall)

grep -qx _dl_find_object <<<"$reached"
forbidden=$(comm -23 <(echo "$reached") <(printf '%s\n' "${allowed[@]}" | sort))
[ -z "$forbidden" ] || { echo "The signal handler reaches: $forbidden" && exit 1; }
