/* An installation, moved to a new prefix, for scripts to use. */
#ifndef GLEANER_TEST_SYSTEM_INSTALLATION_H
#define GLEANER_TEST_SYSTEM_INSTALLATION_H

#include "support/command.h"

/* `script` starts in a directory beside the installation, which has $BIN and $LIB. The
 * command is on PATH. */
static inline struct outcome run_beside_installation(const char *script) {
  const char *prologue =
      "MAKEFLAGS= make -s -C \"$BUILD\" install DESTDIR=\"$PWD/first\" >/dev/null; mv first moved;"
      "BIN=$PWD/moved" GLEANER_BINDIR " LIB=$PWD/moved" GLEANER_LIBDIR ";"
      "export PKG_CONFIG_LIBDIR=$LIB/pkgconfig PKG_CONFIG_SYSROOT_DIR=$PWD/moved;"
      "export PKG_CONFIG_ALLOW_SYSTEM_CFLAGS=1 PKG_CONFIG_ALLOW_SYSTEM_LIBS=1;"
      "compile() { cc -O2 -D_GNU_SOURCE -fno-builtin -I\"$SOURCE/src\" -Wl,--as-needed \"$@\"; };"
      "PROGRAMS=$SOURCE/test/programs PATH=$BIN:$PATH;";
  struct outcome outcome = RUN(
      ARGS("sh", "-ec", formatted("%s %s", prologue, script)), .directory = temp_directory(),
      .env = ARGS(formatted("BUILD=%s", build_path("")), formatted("SOURCE=%s", source_path(""))));
  assert_status(outcome, 0);
  return outcome;
}

#endif
