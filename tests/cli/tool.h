/* Runs the sinter tool of this build on the test device, in the scratch folder. */
#ifndef SINTER_TESTS_CLI_TOOL_H
#define SINTER_TESTS_CLI_TOOL_H

#include "support/scratch.h"

#include <sys/types.h>

typedef struct {
  int status;                   /* the exit status, or minus the signal that killed it */
  char out[8192], errors[8192]; /* the beginning of each */
} tool_result;

/* `arguments` has spaces between the words. With `file_limit` not 0, files cannot grow past it, as on a full disk. */
pid_t tool_start(const char *arguments, size_t file_limit);
/* The same for a program of this build, such as "sinter", under mpirun. */
pid_t tool_start_job(int ranks, const char *program, const char *arguments);
/* These return a result that is valid until the next call. */
const tool_result *tool_wait(pid_t process);
const tool_result *tool_run(const char *arguments);
/* Fails the test unless the tool succeeds. */
const tool_result *tool_succeed(const char *arguments);
/* Fails the test unless the tool exits with `status`, no output, and one line on stderr that holds `cause`. */
void tool_refuse(const char *arguments, int status, const char *cause);

/* The number under `key` in a JSON object, or the first of a list there. */
double json_number(const char *json, const char *key);
void assert_holds(const char *text, const char *part);

/* An 8 x 8 picture with a bright band, at a height that the class (0 to 2) decides, among noise. */
enum { SIDE = 8, CLASSES = 3 };
void draw_example(uint8_t *pixels, int label, unsigned *seed);
/* The four files of MNIST, with `count` such pictures to train on and 30 to test on. */
void write_idx_folder(const char *folder, int count);

#endif
