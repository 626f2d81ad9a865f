#!/bin/sh
# Usage: cpython-regression.sh BUILD_DIR [MODULE...]
# Runs modules of CPython's own tests (libpython3.11-testsuite, or the like) on glibc, and on Gleaner
# with collections forced. Every test must end the same way, and Gleaner must have nothing to say.
set -eu
library=$(cd "$1" && pwd)/.libs/libgleaner.so
shift
[ $# -gt 0 ] || set -- test_threading test_subprocess test_signal test_os test_select test_ctypes test_json
python=/usr/bin/python3
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
# Some tests change their user.
chmod 755 .
mkdir -m 777 gleaner
cp "$library" libgleaner.so
export PYTHONMALLOC=malloc

# Usage: run NAME COMMAND...; writes each test's name and outcome to NAME.txt.
run() {
  name=$1
  shift
  timeout 1200 "$@" --junit-xml "$scratch/$name.xml" >"$name.log" 2>&1 </dev/null ||
    tail -n 30 "$name.log"
  "$python" -c '
import sys, xml.etree.ElementTree as tree
for case in tree.parse(sys.stdin).iter("testcase"):
    print(case.get("name"), *(part.tag for part in case if not part.tag.startswith("system-")))
' <"$name.xml" >"$name.txt"
}

run glibc "$python" -m test "$@"
run forced env LD_PRELOAD="$scratch/libgleaner.so" \
  GLEANER_OPTIONS="reclaim=all:every=1M:log=$scratch/gleaner/log.%p:stats=$scratch/gleaner/stats.%p" \
  "$python" -m test "$@"

diff glibc.txt forced.txt
if grep -r '' gleaner --include='log.*'; then exit 1; fi
tests=$(wc -l <forced.txt)
collections=$(awk '/"collections"/ { sum += $2 } END { print sum + 0 }' gleaner/stats.*)
echo "$tests tests ended as on glibc, through $collections collections"
[ "$tests" -gt 0 ] && [ "$collections" -gt 0 ]
