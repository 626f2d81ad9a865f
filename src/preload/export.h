/* Everything else in the library is hidden. */
#ifndef GLEANER_PRELOAD_EXPORT_H
#define GLEANER_PRELOAD_EXPORT_H

#define EXPORT __attribute__((visibility("default")))

/* For a name that a program linked with the archive may define for itself. */
#define EXPORT_WEAK EXPORT __attribute__((weak))

/* Another name for a function of the same file. The assembler does it, since compilers differ on
 * the attributes that an alias must repeat. */
#define EXPORT_ALIAS(name, target)                                                                 \
  __asm__(".globl " #name "\n.type " #name ", @function\n.set " #name ", " #target)

#endif
