#include "hub/http.h"

#ifdef SINTER_CAN_PULL
#include "text/symbols.h"

#include <curl/curl.h>
#include <inttypes.h>
#include <sinter/sinter.h>
#include <stdlib.h>
#include <strings.h>

#ifdef __APPLE__
#define LIBRARY_NAME "libcurl.4.dylib"
#else
#define LIBRARY_NAME "libcurl.so.4"
#endif

#define FUNCTIONS(X) X(init) X(cleanup) X(setopt) X(getinfo) X(perform) X(strerror)

static struct {
#define X(name) __typeof__(curl_easy_##name) *(name);
  FUNCTIONS(X)
#undef X
} curl;

enum { MOST_REDIRECTS = 10, MOST_IGNORED_BYTES = 1 << 16 };
enum { OK = 200, PARTIAL = 206, UNAUTHORIZED = 401, FORBIDDEN = 403, NOT_FOUND = 404, BAD_RANGE = 416 };

struct http_client {
  const hub_settings *settings;
  CURL *handle;
  char error[CURL_ERROR_SIZE];

  /* Of the exchange that is under way. */
  http_request *request;
  int64_t received;
  sn_status status; /* the receiver's */
  char remark[200]; /* the hub's own words for a refusal */
};

static long status_code(const http_client *c) {
  long code = 0;
  curl.getinfo(c->handle, CURLINFO_RESPONSE_CODE, &code);
  return code;
}

static size_t on_body(char *bytes, size_t one, size_t count, void *context) {
  http_client *c = context;
  size_t size = one * count;
  long code = status_code(c);
  int64_t place = (code == PARTIAL ? c->request->offset : 0) + c->received;
  c->received += (int64_t)size;
  if (code != OK && code != PARTIAL) return c->received <= MOST_IGNORED_BYTES ? size : 0;
  c->status = c->request->receive(c->request->context, place, bytes, size);
  return c->status == SN_OK ? size : 0;
}

/* `links` is such as: <https://a/b>; rel="prev", <https://a/c>; rel="next" */
static void find_next_page(char *links, char next[LONGEST_URL]) {
  for (char *link; (link = strtok_r(links, "<", &links));) {
    const char *end = strchr(link, '>');
    if (end && (strstr(end, "rel=\"next\"") || strstr(end, "rel=next")))
      (void)snprintf(next, LONGEST_URL, "%.*s", (int)(end - link), link);
  }
}

static size_t on_header(char *bytes, size_t one, size_t count, void *context) {
  http_client *c = context;
  char line[LONGEST_URL];
  (void)snprintf(line, sizeof line, "%.*s", (int)(one * count), bytes);
  line[strcspn(line, "\r\n")] = '\0';
  char *value = line + strcspn(line, ":");
  if (*value) *value++ = '\0';
  value += strspn(value, " \t");
  if (strcasecmp(line, "Link") == 0) find_next_page(value, c->request->next_page);
  if (strcasecmp(line, "X-Error-Message") == 0) (void)snprintf(c->remark, sizeof c->remark, " (%.190s)", value);
  return one * count;
}

static bool open_library(void) {
  void *library = dlopen(LIBRARY_NAME, RTLD_LAZY | RTLD_LOCAL);
  bool usable = library != NULL;
#define X(name) usable = usable && find_function(library, "curl_easy_" #name, (void *)&curl.name);
  FUNCTIONS(X)
#undef X
  return usable;
}

http_client *http_open(const hub_settings *settings) {
  if (!open_library()) {
    sn_fail(SN_ERROR_UNSUPPORTED, "downloads are off: " LIBRARY_NAME " is not installed");
    return NULL;
  }
  http_client *c = calloc(1, sizeof *c);
  if (!c || !(c->handle = curl.init())) {
    free(c);
    sn_fail(SN_ERROR_MEMORY, "cannot start libcurl");
    return NULL;
  }
  c->settings = settings;
  char agent[64];
  (void)snprintf(agent, sizeof agent, "sinter/%s", sn_version());
  curl.setopt(c->handle, CURLOPT_USERAGENT, agent);
  curl.setopt(c->handle, CURLOPT_ERRORBUFFER, c->error);
  curl.setopt(c->handle, CURLOPT_WRITEFUNCTION, on_body);
  curl.setopt(c->handle, CURLOPT_WRITEDATA, c);
  curl.setopt(c->handle, CURLOPT_HEADERFUNCTION, on_header);
  curl.setopt(c->handle, CURLOPT_HEADERDATA, c);
  curl.setopt(c->handle, CURLOPT_CONNECTTIMEOUT, settings->timeout);
  curl.setopt(c->handle, CURLOPT_LOW_SPEED_LIMIT, 1L);
  curl.setopt(c->handle, CURLOPT_LOW_SPEED_TIME, settings->timeout);
  if (settings->certificates) curl.setopt(c->handle, CURLOPT_CAINFO, settings->certificates);
  return c;
}

void http_close(http_client *client) {
  if (client) curl.cleanup(client->handle);
  free(client);
}

static bool is_secure(const char *url) { return strncasecmp(url, "https://", 8) == 0; }

/* The length of "scheme://host:port", or 0 if the address is not one of HTTP. */
static size_t origin_length(const char *url) {
  size_t scheme = is_secure(url) ? 8 : strncasecmp(url, "http://", 7) == 0 ? 7 : 0;
  return scheme ? scheme + strcspn(url + scheme, "/?#") : 0;
}

/* Another spelling of the same server counts as another server, which errs on the safe side. */
static bool same_origin(const char *a, const char *b) {
  return origin_length(a) == origin_length(b) && strncasecmp(a, b, origin_length(a)) == 0;
}

typedef struct {
  char text[256];
} host_text;

/* All that errors show of an address, since the rest may hold a password or a signature. */
static host_text host_of(const char *url) {
  const char *end = url + origin_length(url), *start = end;
  while (start > url && !strchr("/@", start[-1])) start--;
  host_text host;
  (void)snprintf(host.text, sizeof host.text, "%.*s", (int)(end - start), start);
  return host;
}

static CURLcode exchange(http_client *c, const char *url, bool with_token) {
  char range[32], authorization[sizeof c->settings->token + 32];
  (void)snprintf(range, sizeof range, "%" PRId64 "-", c->request->offset);
  (void)snprintf(authorization, sizeof authorization, "Authorization: Bearer %s", c->settings->token);
  struct curl_slist headers = {authorization, NULL};
  c->received = 0;
  c->status = SN_OK;
  c->error[0] = c->remark[0] = c->request->next_page[0] = '\0';
  CURLcode result = curl.setopt(c->handle, CURLOPT_URL, url);
  if (result == CURLE_OK) result = curl.setopt(c->handle, CURLOPT_RANGE, c->request->offset ? range : NULL);
  curl.setopt(c->handle, CURLOPT_HTTPHEADER, with_token && c->settings->token[0] ? &headers : NULL);
  if (result == CURLE_OK) result = curl.perform(c->handle);
  curl.setopt(c->handle, CURLOPT_HTTPHEADER, (struct curl_slist *)NULL);
  return result;
}

/* The hub answers for a model that does not exist as it does for a private one. */
static sn_status fail_refused(const http_client *c, const char *url, long code, bool at_hub) {
  const char *advice = "";
  if (at_hub && (code == UNAUTHORIZED || code == FORBIDDEN || code == NOT_FOUND))
    advice = c->settings->token[0] ? "; check the name, and that your token gives access to the model"
                                   : "; check the name, and set HF_TOKEN if the model is private or gated";
  return sn_fail(SN_ERROR_FILE, "%s answered with HTTP status %ld%s%s", host_of(url).text, code, c->remark, advice);
}

/* Redirects are followed here, since what libcurl passes on to another server has changed between its versions. */
sn_status http_get(http_client *client, http_request *request) {
  const char *endpoint = client->settings->endpoint, *next = request->url;
  char url[LONGEST_URL];
  bool at_hub = true;
  client->request = request;
  request->cut_off = request->bad_offset = false;
  for (int redirects = 0; redirects <= MOST_REDIRECTS; redirects++) {
    if (!origin_length(next) || (is_secure(endpoint) && !is_secure(next)) || strlen(next) >= sizeof url)
      return sn_fail(SN_ERROR_FILE, "the hub points to an address that is too long or does not use %s",
                     is_secure(endpoint) ? "HTTPS" : "HTTP");
    memcpy(url, next, strlen(next) + 1);
    at_hub = at_hub && same_origin(url, endpoint);
    CURLcode result = exchange(client, url, at_hub);
    if (client->status != SN_OK) return client->status;
    long code = status_code(client);
    if (code == OK || code == PARTIAL || code == 0) {
      if (result == CURLE_OK && code) return SN_OK;
      request->cut_off = true;
      return sn_fail(SN_ERROR_FILE, "the connection to %s failed: %s", host_of(url).text,
                     client->error[0] ? client->error : curl.strerror(result));
    }
    request->bad_offset = code == BAD_RANGE;
    next = NULL;
    if (code / 100 == 3) curl.getinfo(client->handle, CURLINFO_REDIRECT_URL, &next);
    if (!next) return fail_refused(client, url, code, at_hub);
  }
  return sn_fail(SN_ERROR_FILE, "the hub redirects more than %d times", MOST_REDIRECTS);
}
#endif
