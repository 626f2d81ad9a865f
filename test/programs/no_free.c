/* Preloaded before the library, it turns a program that frees into one that leaks everything. */
__attribute__((visibility("default"))) void free(void *block) { (void)block; }
