// A shared library that is no plugin.
int no_plugin(void) { return 0; }
