#!/bin/sh
# Prints the files of the web page as C arrays, so that the command needs no data files.
set -eu
cd "$(dirname "$0")"

embed() {
  echo "const char $1[] = {"
  shift
  od -An -v -to1 "$@" | sed "s/ \([0-7]*\)/'\\\\\1',/g"
  echo "0};"
}

echo '#include "report/page.h"'
embed page_markup body.html
embed page_style style.css
embed page_script model.js flame.js table.js detail.js main.js
