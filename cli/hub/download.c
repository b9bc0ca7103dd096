#include "hub/download.h"

#ifdef SINTER_CAN_PULL
#include "bar.h"
#include "hub/digest.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MOST_CONNECTIONS = 20 };

typedef struct {
  http_client *client;
  const char *url;
  const hub_file *file;
  path_text partial;
  int descriptor;
  int64_t held;    /* bytes in the partial file */
  int64_t arrived; /* bytes that came in this run */
  bool wrong;      /* the partial file is not the beginning of the listed one */
  progress_bar bar;
} download;

typedef struct {
  char text[24];
} size_text;

static size_text spell_size(double bytes) {
  static const char *const units[] = {"B", "kB", "MB", "GB"};
  int unit = 0;
  while (unit < 3 && bytes >= 1000) bytes /= 1000, unit++;
  size_text size;
  (void)snprintf(size.text, sizeof size.text, "%.*f %s", unit > 0, bytes, units[unit]);
  return size;
}

static void show_progress(download *d) {
  if (!d->arrived || !bar_is_due(&d->bar)) return;
  double rate = (double)d->arrived / (d->bar.drawn - d->bar.started);
  char details[64];
  (void)snprintf(details, sizeof details, "%s  %s/s", spell_size((double)d->held).text, spell_size(rate).text);
  bar_draw(&d->bar, " ", d->held, d->file->size, rate, details);
}

static sn_status start_over(download *d) {
  d->held = 0;
  d->wrong = false;
  return ftruncate(d->descriptor, 0) == 0 ? SN_OK : fail_on_file("write", d->partial.text);
}

static sn_status receive(void *context, int64_t place, const char *bytes, size_t size) {
  download *d = context;
  if (place < d->held && start_over(d) != SN_OK) return sn_last_status();
  d->wrong = (int64_t)size > d->file->size - d->held;
  if (d->wrong)
    return sn_fail(SN_ERROR_FILE, "it is longer than the %" PRId64 " bytes that the hub lists", d->file->size);
  for (const char *end = bytes + size; bytes < end;) {
    ssize_t written = pwrite(d->descriptor, bytes, (size_t)(end - bytes), d->held);
    if (written < 0 && errno == EINTR) continue;
    if (written < 0) return fail_on_file("write", d->partial.text);
    bytes += written;
    d->held += written;
    d->arrived += written;
  }
  show_progress(d);
  return SN_OK;
}

/* Connects again for as long as each connection brings the end nearer. */
static sn_status get_the_rest(download *d) {
  for (int connections = 1; d->held < d->file->size; connections++) {
    http_request request = {d->url, d->held, receive, .context = d};
    sn_status status = http_get(d->client, &request);
    d->wrong |= request.bad_offset;
    if (status != SN_OK && !request.cut_off) return status;
    if (d->held == d->file->size || (d->held > request.offset && connections < MOST_CONNECTIONS)) continue;
    if (!d->held && status != SN_OK) return status;
    return sn_fail(SN_ERROR_FILE,
                   "cut off after %" PRId64 " of %" PRId64 " bytes, and the next pull goes on from there: %s", d->held,
                   d->file->size, status == SN_OK ? "the server sent no more" : sn_last_error());
  }
  return SN_OK;
}

static sn_status complete(download *d) {
  bool matches = false;
  sn_status status = get_the_rest(d);
  bar_hide(&d->bar);
  if (status == SN_OK) status = file_matches(d->partial.text, d->file, &matches);
  if (status != SN_OK || matches) return status;
  d->wrong = true;
  return sn_fail(SN_ERROR_FILE, "it arrived damaged: its checksum is not the one that the hub lists");
}

sn_status download_blob(http_client *client, const char *url, const cached_model *model, const hub_file *file) {
  download d = {client, url, file, partial_path(model, file), .bar = bar_begin()};
  d.descriptor = open(d.partial.text, O_WRONLY | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0666);
  if (d.descriptor < 0) return fail_on_file("write", d.partial.text);
  struct stat about;
  int64_t earlier = d.held = fstat(d.descriptor, &about) == 0 ? about.st_size : 0;
  if (earlier)
    say_of_file(file, "  %s, resuming after %s", spell_size((double)file->size).text, spell_size((double)earlier).text);
  else
    say_of_file(file, "  %s", spell_size((double)file->size).text);
  sn_status status = complete(&d);
  if (d.wrong && earlier) {
    say_of_file(file, ": the part from before did not fit, so it is fetched from the start");
    if ((status = start_over(&d)) == SN_OK) status = complete(&d);
  }
  path_text blob = blob_path(model, file);
  if (status == SN_OK && (fsync(d.descriptor) != 0 || rename(d.partial.text, blob.text) != 0))
    status = fail_on_file("write", blob.text);
  close(d.descriptor);
  if (status != SN_OK && (d.wrong || !d.held)) unlink(d.partial.text);
  return status;
}
#endif
