#!/bin/sh
# Usage: check-layers.sh SRC LAYER...
# Fails if a folder of SRC is no LAYER, or includes a header from a LAYER after its own.
set -eu
cd "$1"
shift

find . -name '*.[chS]' -exec awk -v layers="$*" '
  BEGIN { for (i = split(layers, name); i > 0; i--) rank[name[i]] = i }
  function refuse(why) { print "src" substr(FILENAME, 2) ":" FNR ": " why; failed = 1 }
  FNR == 1 { split(FILENAME, path, "/"); own = path[2] }
  FNR == 1 && !(own in rank) { refuse(own " is not among the layers of Makefile.am") }
  /^ *# *include *"[^"]*\// && own in rank {
    split($0, part, /["\/]/)
    if (!(part[2] in rank) || rank[part[2]] > rank[own]) refuse(own " may not use " part[2])
  }
  END { exit failed }' {} +
