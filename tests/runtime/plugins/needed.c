/* A library that a plug-in needs, and that is no plug-in itself. */
__attribute__((visibility("default"))) int needed_version_step(void);

int needed_version_step(void) { return 1; }
