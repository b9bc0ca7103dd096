#include "cpu/onednn/library.h"

#include "cpu/onednn.h"
#include "text/symbols.h"

#define TEXT_(value) #value
#define TEXT(value) TEXT_(value)

const char onednn_description[] = "oneDNN " TEXT(DNNL_VERSION_MAJOR) "." TEXT(DNNL_VERSION_MINOR);

onednn_library dnnl;
static bool usable;

#ifdef __APPLE__
#define LIBRARY_NAME "libdnnl." TEXT(DNNL_VERSION_MAJOR) ".dylib"
#else
#define LIBRARY_NAME "libdnnl.so." TEXT(DNNL_VERSION_MAJOR)
#endif

static void *load(int flags) {
  void *library = dlopen(LIBRARY_NAME, RTLD_LAZY | RTLD_LOCAL | flags);
  return library ? library : dlopen(SINTER_DNNL_FOLDER "/" LIBRARY_NAME, RTLD_LAZY | RTLD_LOCAL | flags);
}

static void open_library(void) {
  void *library = load(RTLD_NOLOAD);
  dnnl.belongs_to_host = library != NULL;
  if (!library) library = load(0);
  bool found = library != NULL;
#define X(name) found = found && find_function(library, "dnnl_" #name, (void *)&dnnl.name);
  FUNCTIONS(X)
#undef X
  usable = found && dnnl.engine_create(&dnnl.engine, dnnl_cpu, 0) == dnnl_success &&
           dnnl.primitive_attr_create(&dnnl.attributes) == dnnl_success &&
           dnnl.primitive_attr_set_scratchpad_mode(dnnl.attributes, dnnl_scratchpad_mode_user) == dnnl_success;
}

bool onednn_open(void) {
  static pthread_once_t opening = PTHREAD_ONCE_INIT;
  pthread_once(&opening, open_library);
  return usable;
}

/* oneDNN has no call that drops one primitive, but a capacity of 0 drops them all. */
void onednn_empty_cache(void) {
  static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
  int capacity = 0;
  pthread_mutex_lock(&lock);
  if (dnnl.get_primitive_cache_capacity(&capacity) == dnnl_success &&
      dnnl.set_primitive_cache_capacity(0) == dnnl_success)
    dnnl.set_primitive_cache_capacity(capacity);
  pthread_mutex_unlock(&lock);
}
