#!/bin/bash
# Usage: test/compare-valgrind.sh GLEANER
# Runs programs of a Debian system under Valgrind and under `gleaner leaks`, and prints the bytes
# that each calls lost, directly plus indirectly. Fails on any difference.
# Skips programs that are not installed.
set -u
gleaner=$(realpath "${1:?name the gleaner command}")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir "$work/data"
cd "$work/data" || exit
printf 'pear 3\napple 10\nfig 2\n' >words
printf 'int main(void) { return 0; }\n' >main.c
printf 'all:\n' >Makefile
export LC_ALL=C.UTF-8 PATH=/usr/bin:/bin
status=0

compare() {
  command -v "$1" >/dev/null || return
  local program theirs ours
  program=$(type -P "$1")
  valgrind --leak-check=full --log-file=../valgrind.log "$program" "${@:2}" </dev/null &>/dev/null
  theirs=$(awk '/HEAP SUMMARY/ { ran = 1 }
                /(definitely|indirectly) lost:/ { gsub(",", ""); bytes += $4 }
                END { print ran ? bytes + 0 : "unchecked" }' ../valgrind.log)
  rm -f ../report.json
  "$gleaner" leaks --output=../report.json -- "$program" "${@:2}" </dev/null &>/dev/null
  ours=$(jq -r 'if .complete then .lost_bytes else -1 end' ../report.json)
  local verdict=same
  [ "$theirs" = "$ours" ] || verdict=DIFFERS status=1
  printf '%10s %10s  %-9s %s\n' "$theirs" "$ours" "$verdict" "$*"
}

printf '%10s %10s\n' Valgrind Gleaner
compare ls -l
compare sort words
compare tr a b
compare expr 2 '*' 21
compare date -d 2020-01-01
compare du -s .
compare tsort words
compare pr words
compare sed s/p/q/ words
compare grep -E 'p+l' words
compare find . -name 'w*'
compare diff words words
compare tar cf /dev/null words
compare xz -c words
compare make
compare gawk 'END { print NR }' words
compare perl -e 'print 1'
compare python3 -c 'import json'
compare lua5.4 -e 'print(1)'
compare sqlite3 :memory: 'select 1'
compare jq -n '[range(100)] | add'
compare git hash-object words
compare bash -c :
compare as -o empty.o /dev/null
compare ld -shared -o empty.so empty.o
compare readelf -h /bin/ls
compare objdump -h /bin/ls
compare m4 main.c
compare cmake --version
exit $status
