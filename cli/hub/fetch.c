/* The hub is asked for the commit of the main branch, and then for that commit's files with their checksums. So a model
 * that changes during a pull cannot leave a mix of two versions. */
#include "hub/fetch.h"

#include "hub/digest.h"
#include "hub/download.h"

#include <ctype.h>
#include <sinter/models/hub.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#ifdef SINTER_CAN_PULL
enum { MOST_PAGES = 1000 };

typedef struct {
  char name[256]; /* without the tag */
  const char *tag;
  hub_settings settings;
  http_client *client;
  cached_model model;
  hub_listing listing;
  /* The hub's last answer. */
  char *answer;
  size_t size, room;
} pull;

static sn_status collect(void *context, int64_t place, const char *bytes, size_t size) {
  pull *p = context;
  p->size = (size_t)place + size;
  if (p->size > MOST_JSON_BYTES)
    return sn_fail(SN_ERROR_FILE, "the hub's answer has more than %d MiB", MOST_JSON_BYTES >> 20);
  if (p->size >= p->room) {
    char *larger = realloc(p->answer, 2 * p->size + 1);
    if (!larger) return sn_fail(SN_ERROR_MEMORY, "out of host memory");
    p->answer = larger;
    p->room = 2 * p->size + 1;
  }
  memcpy(p->answer + place, bytes, size);
  return SN_OK;
}

/* Replaces `url` by that of the next page, or by an empty text. */
static sn_status ask(pull *p, char url[LONGEST_URL]) {
  http_request request = {url, .receive = collect, .context = p};
  sn_status status = collect(p, 0, "", 0);
  if (status == SN_OK) status = http_get(p->client, &request);
  memcpy(url, request.next_page, LONGEST_URL);
  return status;
}

static sn_status list_files(pull *p) {
  char url[LONGEST_URL];
  (void)snprintf(url, sizeof url, "%s/api/models/%s/revision/main", p->settings.endpoint, p->name);
  if (ask(p, url) != SN_OK || read_commit(p->answer, p->size, p->model.commit) != SN_OK) return sn_last_status();
  (void)snprintf(url, sizeof url, "%s/api/models/%s/tree/%s?recursive=true", p->settings.endpoint, p->name,
                 p->model.commit);
  for (int pages = 0; url[0]; pages++) {
    if (pages == MOST_PAGES) return sn_fail(SN_ERROR_FILE, "the hub's list of files has more than %d pages", pages);
    if (ask(p, url) != SN_OK || listing_add_page(&p->listing, p->answer, p->size) != SN_OK) return sn_last_status();
  }
  return listing_choose(&p->listing, p->tag);
}

static sn_status download_file(pull *p, const hub_file *file) {
  char url[LONGEST_URL]; /* room for the longest endpoint, name and path, with every byte of the path escaped */
  char *end = url + sprintf(url, "%s/%s/resolve/%s/", p->settings.endpoint, p->name, p->model.commit);
  for (const unsigned char *at = (const unsigned char *)file->path; *at; at++)
    end += isalnum(*at) || strchr("/-._~", *at) ? sprintf(end, "%c", *at) : sprintf(end, "%%%02X", *at);
  if (access(blob_path(&p->model, file).text, F_OK) == 0)
    say_of_file(file, ": the copy in the cache is damaged, so it is fetched again");
  return download_blob(p->client, url, &p->model, file);
}

/* Leaves a checked copy in the snapshot, or with `link` false either there or in the blob. */
static sn_status fetch_file(pull *p, const hub_file *file, bool link) {
  bool matches;
  sn_status status = file_matches(snapshot_path(&p->model, file).text, file, &matches);
  if (status != SN_OK || matches) return status;
  int lock = cache_lock(&p->model, file);
  status = lock < 0 ? sn_last_status() : file_matches(blob_path(&p->model, file).text, file, &matches);
  if (status == SN_OK && !matches) status = download_file(p, file);
  if (status == SN_OK && link) status = cache_link(&p->model, file);
  if (lock >= 0) close(lock);
  return status == SN_OK ? SN_OK : sn_fail(status, "%s: %s", file->path, sn_last_error());
}

static sn_status choose_shards(pull *p) {
  const hub_file *index = p->listing.weights;
  if (index->size > MOST_JSON_BYTES)
    return sn_fail(SN_ERROR_FILE, "%s has more than %d MiB", index->path, MOST_JSON_BYTES >> 20);
  bool linked;
  path_text path = snapshot_path(&p->model, index);
  if (fetch_file(p, index, false) != SN_OK || file_matches(path.text, index, &linked) != SN_OK) return sn_last_status();
  size_t size = 0;
  char *text = sn_load_text(linked ? path.text : blob_path(&p->model, index).text, NULL, &size);
  sn_status status = text ? listing_choose_shards(&p->listing, text, size) : sn_last_status();
  free(text);
  return status;
}

/* The weights, or their index, join the snapshot last, since that is what makes sn_model_folder take it for whole. */
static sn_status fetch_files(pull *p) {
  const hub_listing *listing = &p->listing;
  sn_status status = cache_make_folders(&p->model);
  if (status == SN_OK && !listing->is_gguf && strstr(listing->weights->path, ".index.json")) status = choose_shards(p);
  for (const hub_file *file = listing->files; file < listing->files + listing->count && status == SN_OK; file++)
    if (file->wanted && file != listing->weights) status = fetch_file(p, file, true);
  if (status == SN_OK) status = fetch_file(p, listing->weights, true);
  return status == SN_OK ? cache_set_main(&p->model) : status;
}

static path_text model_path(const pull *p) {
  return p->listing.is_gguf ? snapshot_path(&p->model, p->listing.weights) : snapshot_folder(&p->model);
}

static char *fetch_into(const char *name, const char *place) {
  pull p = {.tag = strchr(name, ':') ? strchr(name, ':') + 1 : NULL, .model = {.folder = place}};
  (void)snprintf(p.name, sizeof p.name, "%.*s", (int)strcspn(name, ":"), name);
  char *folder = NULL;
  if (read_hub_settings(&p.settings) == SN_OK && open_digests() == SN_OK && (p.client = http_open(&p.settings)) &&
      list_files(&p) == SN_OK && fetch_files(&p) == SN_OK && !(folder = strdup(model_path(&p).text)))
    sn_fail(SN_ERROR_MEMORY, "out of host memory");
  listing_release(&p.listing);
  http_close(p.client);
  free(p.answer);
  return folder;
}
#else
static char *fetch_into(const char *name, const char *place) {
  (void)name, (void)place;
  sn_fail(SN_ERROR_UNSUPPORTED, "downloads are off: Sinter was built without libcurl, libcrypto or Jansson");
  return NULL;
}
#endif

char *fetch_model(const char *name) {
  char *place = sn_model_cache_folder(name);
  if (!place) return NULL;
  bool offline = hub_is_offline();
  char *folder = offline ? sn_model_folder(name) : fetch_into(name, place);
  if (!folder && offline)
    sn_fail(SN_ERROR_FILE, "%s is neither a folder nor in the cache, and HF_HUB_OFFLINE forbids fetching it", name);
  else if (!folder)
    sn_fail(sn_last_status(), "cannot fetch %s: %s", name, sn_last_error());
  free(place);
  return folder;
}
