#!/usr/bin/env bash
# Cross-compiles the reporter for aarch64, and runs the walk's test under qemu-user.
# Debian has no cross package of libunwind, so the one file that needs its headers is left out.
set -euo pipefail

top=$(cd "$(dirname "$0")/../.." && pwd)
build=$PWD
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

# The other libraries' headers are the same on every machine.
compile=(aarch64-linux-gnu-gcc -std=gnu11 -D_GNU_SOURCE -Wall -Wextra -Wno-missing-field-initializers
    -Werror -I"$top" -I"$build" -idirafter /usr/include -idirafter "/usr/include/$(gcc -dumpmachine)")
walker=()
for source in "$top"/client/unwind/*.c; do
    [[ $source = */fallback.c ]] || walker+=("$source")
done

"${compile[@]}" -fsyntax-only "$top"/client/{base,delivery,markers,profile,reporter,sampler}/*.c
"${compile[@]}" -O2 -c "${walker[@]}" "$top/client/own_thread.c"
for protection in none standard; do
    "${compile[@]}" -O2 -mbranch-protection=$protection -DWITHOUT_LIBUNWIND -o walks \
        "$top/tests/sampler/walks.c" ./*.o
    # The unwind table of glibc 2.36's lazy binder is 16 bytes off, so a walk from there is incomplete.
    qemu-aarch64 -E LD_BIND_NOW=1 -L /usr/aarch64-linux-gnu ./walks
done
