#!/bin/sh
# Usage: test/fuzz/run.sh [SECONDS [SEED-FILE...]]
# Fuzzes the command's parsers under clang's libFuzzer and sanitizers, starting from test/samples.
# An input that fails is left in the current directory.
set -eu
top=$(cd "$(dirname "$0")/../.." && pwd)
seconds=${1:-60}
[ $# -eq 0 ] || shift
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

"$top/src/report/page/embed.sh" >"$work/page_files.c"
# shellcheck disable=SC2046 # Each flag is a word.
clang -g -O1 -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all -D_GNU_SOURCE \
  -DPACKAGE_VERSION='"0"' -I"$top/src" -o "$work/fuzzer" "$top/test/fuzz/report_inputs.c" \
  "$top"/src/report/*.c "$top"/src/report/heap/*.c \
  "$top/src/os/file.c" "$top/src/base/text.c" "$top/src/base/check.c" \
  "$work/page_files.c" $(pkg-config --cflags --libs glib-2.0 jansson libdw libxml-2.0) -lstdc++
mkdir "$work/corpus"
cp "$top"/test/samples/* "$@" "$work/corpus"
G_DEBUG=fatal-criticals G_SLICE=always-malloc \
  "$work/fuzzer" -max_total_time="$seconds" -max_len=8192 -timeout=10 "$work/corpus"
