/* NVRTC's functions over the host's C++ compiler. The "cubin" is a shared object, and the program's name is its entry.
 */
#include <fcntl.h>
#include <pthread.h>
#include <spawn.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#pragma GCC visibility push(default)
#include <nvrtc.h>
extern atomic_bool emulator_compiler_fails;
#pragma GCC visibility pop

atomic_bool emulator_compiler_fails;

/* Files in memory. */
struct _nvrtcProgram { /* NOLINT(bugprone-reserved-identifier): NVRTC's header names it */
  int source, log, code;
};

nvrtcResult nvrtcVersion(int *major, int *minor) {
  *major = 0; /* keeps its kernels apart from real ones in the cache */
  *minor = 1;
  return NVRTC_SUCCESS;
}

const char *nvrtcGetErrorString(nvrtcResult result) { return result == NVRTC_SUCCESS ? "success" : "failure"; }

nvrtcResult nvrtcCreateProgram(nvrtcProgram *prog, const char *src, const char *name, int numHeaders,
                               const char *const *headers, const char *const *includeNames) {
  (void)numHeaders, (void)headers, (void)includeNames;
  *prog = malloc(sizeof **prog);
  if (!*prog) return NVRTC_ERROR_OUT_OF_MEMORY;
  **prog = (struct _nvrtcProgram){memfd_create("source", MFD_CLOEXEC), memfd_create("log", MFD_CLOEXEC), -1};
  dprintf((*prog)->source, "#include \"%s\"\n#line 1\n%s\nEMULATE(%s)\n", DEVICE_HEADER, src, name);
  lseek((*prog)->source, 0, SEEK_SET);
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcDestroyProgram(nvrtcProgram *prog) {
  close((*prog)->source);
  close((*prog)->log);
  if ((*prog)->code >= 0) close((*prog)->code);
  free(*prog);
  return NVRTC_SUCCESS;
}

/* As in a C++ library, each thread that uses it has state that refers to objects which exit destroys. */
static pthread_key_t thread_state;
static atomic_bool destroyed;

static void destroy_objects(void) { destroyed = true; }

static void end_thread(void *state) {
  (void)state;
  if (destroyed) abort();
}

static void make_objects(void) {
  if (pthread_key_create(&thread_state, end_thread) != 0 || atexit(destroy_objects) != 0) abort();
}

static void enter_library(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, make_objects);
  pthread_setspecific(thread_state, &thread_state);
}

/* A misaligned access is a fault on a GPU, so it is one here. */
nvrtcResult nvrtcCompileProgram(nvrtcProgram prog, int numOptions, const char *const *options) {
  (void)numOptions, (void)options;
  enter_library();
  if (emulator_compiler_fails) return NVRTC_ERROR_COMPILATION;
  char path[] = P_tmpdir "/sinter-emulated-XXXXXX";
  int reserved = mkostemp(path, O_CLOEXEC);
  if (reserved < 0) return NVRTC_ERROR_INTERNAL_ERROR;
  close(reserved);
  char *command[] = {HOST_COMPILER,
                     "-std=c++17",
                     "-w",
                     "-pipe",
                     "-shared",
                     "-fPIC",
                     "-nostdlib",
                     "-fvisibility=hidden",
                     "-fno-exceptions",
                     "-fno-threadsafe-statics",
                     "-ffp-contract=off",
                     "-fsanitize=alignment,bounds",
                     "-fsanitize-undefined-trap-on-error",
                     "-xc++",
                     "-",
                     "-o",
                     path,
                     NULL};
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_adddup2(&files, prog->source, STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&files, prog->log, STDERR_FILENO);
  pid_t child = 0;
  int status = 1;
  if (posix_spawnp(&child, command[0], &files, NULL, command, environ) == 0) waitpid(child, &status, 0);
  posix_spawn_file_actions_destroy(&files);
  prog->code = open(path, O_RDONLY | O_CLOEXEC);
  unlink(path);
  return status == 0 ? NVRTC_SUCCESS : NVRTC_ERROR_COMPILATION;
}

static nvrtcResult measure(int file, size_t *size) {
  *size = (size_t)lseek(file, 0, SEEK_END);
  return NVRTC_SUCCESS;
}

static nvrtcResult read_all(int file, char *bytes) {
  off_t size = lseek(file, 0, SEEK_END);
  return size >= 0 && pread(file, bytes, (size_t)size, 0) == size ? NVRTC_SUCCESS : NVRTC_ERROR_INTERNAL_ERROR;
}

nvrtcResult nvrtcGetProgramLogSize(nvrtcProgram prog, size_t *logSizeRet) { return measure(prog->log, logSizeRet); }
nvrtcResult nvrtcGetProgramLog(nvrtcProgram prog, char *log) { return read_all(prog->log, log); }
nvrtcResult nvrtcGetCUBINSize(nvrtcProgram prog, size_t *cubinSizeRet) { return measure(prog->code, cubinSizeRet); }
nvrtcResult nvrtcGetCUBIN(nvrtcProgram prog, char *cubin) { return read_all(prog->code, cubin); }
