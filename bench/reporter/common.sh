#!/usr/bin/env bash
# What this folder's scripts share. FIELDPROF_BUILD names the build directory.

top=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
build=$(realpath -m "${FIELDPROF_BUILD:-$top/build/bench}")
scratch=$(mktemp -d)
collector=
trap '[ -z "$collector" ] || kill "$collector"; wait; rm -rf "$scratch"' EXIT

# shellcheck disable=SC2034
declare -A library=(
    [fieldprof]=$build/.libs/libfieldprof-preload.so
    [gperftools]=$(realpath -s "$(cc -print-file-name=libprofiler.so)")
)

build_targets() {
    "$top/scripts/build" "$build" >&2
    make -s -C "$build" -j"$(nproc)" "$@" >&2
}

# Sets url.
start_collector() {
    mkfifo "$scratch/address"
    "$build/fieldprof" serve --db "$scratch/fieldprof.db" --listen 127.0.0.1:0 \
        >"$scratch/address" 2>"$scratch/collector.log" &
    collector=$!
    read -r url <"$scratch/address"
    url=${url##* }
}
