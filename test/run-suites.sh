#!/bin/sh
# Usage: run-suites.sh SUITE...
# Runs Criterion binaries and prints the totals. Criterion exits 0 when nothing ran, so results are
# counted from its TAP output, and a suite that reports no test is a failure.
set -u
tap=$(mktemp)
trap 'rm -f "$tap"' EXIT
passed=0 failed=0 skipped=0

for suite; do
  : >"$tap"
  "./$suite" --tap="$tap" </dev/null
  status=$?
  skips=$(grep -c '^ok .*# SKIP' "$tap")
  passes=$(($(grep -c '^ok ' "$tap") - skips))
  failures=$(grep -c '^not ok ' "$tap")
  if [ "$failures" -eq 0 ] && { [ "$status" -ne 0 ] || [ $((passes + skips)) -eq 0 ]; }; then
    echo "$suite: exit status $status after $passes passing tests"
    failures=1
  fi
  if [ "$failures" -gt 0 ]; then
    echo "FAIL: $suite"
  elif [ "$passes" -gt 0 ]; then
    echo "PASS: $suite"
  else
    echo "SKIP: $suite"
  fi
  passed=$((passed + passes)) failed=$((failed + failures)) skipped=$((skipped + skips))
done

[ "$skipped" -eq 0 ] || echo "$skipped skipped"
echo "$passed passed, $failed failed"
[ "$failed" -eq 0 ] && [ "$passed" -gt 0 ]
