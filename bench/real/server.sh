#!/bin/sh
# Usage: server.sh REQUESTS
# Redis with two I/O threads, under pipelined load on a local socket. Only the server is preloaded.
set -eu
preload=${LD_PRELOAD:-}
unset LD_PRELOAD
directory=$(mktemp -d)
trap 'rm -r "$directory"' EXIT
socket=$directory/socket

# Debian links it to jemalloc, so even glibc's allocator has to be asked for.
LD_PRELOAD=${preload:-libc.so.6} redis-server --port 0 --unixsocket "$socket" --save '' \
  --dir "$directory" --io-threads 2 --io-threads-do-reads yes >/dev/null &
until [ -S "$socket" ]; do sleep 0.005; done
redis-benchmark -s "$socket" -n "$1" -r 200000 -d 100 -P 200 -c 3 -t set,get,lpush,lpop >/dev/null
redis-cli -s "$socket" llen mylist
redis-cli -s "$socket" shutdown nosave
wait
