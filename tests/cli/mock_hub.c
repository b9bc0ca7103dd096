#include "cli/mock_hub.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#ifdef SINTER_CAN_PULL
#include <openssl/evp.h>
#endif

enum { HUB, STORE, PAGE_FILES = 5, POLL_MS = 2 };

mock_hub hub;
static struct pollfd servers[2];
static char store_address[32];
static pthread_t thread;
static atomic_bool running;

static bool skip_prefix(const char **text, const char *prefix) {
  if (strncmp(*text, prefix, strlen(prefix)) != 0) return false;
  *text += strlen(prefix);
  return true;
}

static void begin_answer(FILE *out, int code) { fprintf(out, "HTTP/1.1 %d Mock\r\nConnection: close\r\n", code); }

static void refuse(FILE *out, int code, const char *reason) {
  begin_answer(out, code);
  fprintf(out, "X-Error-Message: %s\r\n\r\n{\"error\": \"%s\"}", reason, reason);
}

static void redirect(FILE *out, const char *start, const char *rest) {
  begin_answer(out, 302);
  fprintf(out, "Location: %s%s\r\n\r\nFound", start, rest);
}

static void send_page(FILE *out, int first) {
  begin_answer(out, 200);
  if (hub.listing) {
    fprintf(out, "\r\n%s", hub.listing);
    return;
  }
  if (first + PAGE_FILES < hub.file_count)
    fprintf(out,
            "link: <http://127.0.0.1:%d/api/models/owner/model/tree/%s?recursive=true&cursor=%d>; rel=\"next\"\r\n",
            hub.port, hub.commit, first + PAGE_FILES);
  fprintf(out, "\r\n[{\"type\": \"directory\", \"path\": \"folder.json\", \"size\": 0}");
  for (const mock_file *f = hub.files + first; f < hub.files + hub.file_count && f < hub.files + first + PAGE_FILES;
       f++)
    fprintf(out, ", {\"type\": \"file\", \"path\": \"%s\", %s\"oid\": \"%s\", \"size\": %zu}%s", f->path,
            f->large ? "\"oid\": \"" MOCK_COMMIT "\", \"size\": 130, \"lfs\": {" : "", f->checksum, f->listed_size,
            f->large ? "}" : "");
  fputc(']', out);
}

static void send_file(FILE *out, mock_file *file, const char *request) {
  const char *range = hub.ignores_ranges ? NULL : strstr(request, "Range: bytes=");
  size_t start = range ? strtoul(strchr(range, '=') + 1, NULL, 10) : 0, end = file->size;
  if (range && start >= end) {
    refuse(out, 416, "No such range");
    return;
  }
  begin_answer(out, range ? 206 : 200);
  if (range) fprintf(out, "Content-Range: bytes %zu-%zu/%zu\r\n", start, end - 1, end);
  fprintf(out, "Content-Length: %zu\r\n\r\n", end - start);
  if (file->large && hub.per_connection && start + hub.per_connection < end) end = start + hub.per_connection;
  if (file->large && hub.reach && hub.reach < end) end = hub.reach > start ? hub.reach : start;
  file->requests++;
  file->sent += end - start;
  size_t half = (end - start) / 2;
  (void)fwrite(file->bytes + start, 1, half, out);
  (void)fflush(out);
  for (; file->large && hub.holds; usleep(1000)) hub.holding = true;
  (void)fwrite(file->bytes + start + half, 1, end - start - half, out);
}

static mock_file *find_file(const char *escaped) {
  char path[256] = "";
  for (size_t i = 0; *escaped && i + 1 < sizeof path; i++, escaped++) {
    path[i] = *escaped;
    if (*escaped != '%') continue;
    path[i] = (char)strtol((char[]){escaped[1], escaped[2], 0}, NULL, 16);
    escaped += 2;
  }
  for (int i = 0; i < hub.file_count; i++)
    if (strcmp(hub.files[i].path, path) == 0) return &hub.files[i];
  return NULL;
}

static void answer_at_hub(FILE *out, const char *target, const char *request) {
  char credentials[128];
  (void)snprintf(credentials, sizeof credentials, "\r\nAuthorization: Bearer %s\r\n", hub.token ? hub.token : "");
  const char *rest = target;
  mock_file *file = NULL;
  if (hub.token && !strstr(request, credentials)) {
    refuse(out, 401, "Not allowed");
  } else if (hub.renamed && !skip_prefix(&rest, "/renamed")) {
    redirect(out, "/renamed", target);
  } else if (strcmp(rest, "/api/models/owner/model/revision/main") == 0) {
    begin_answer(out, 200);
    fprintf(out, "\r\n{\"sha\": \"%s\"}", hub.commit);
  } else if (skip_prefix(&rest, "/api/models/owner/model/tree/") && skip_prefix(&rest, hub.commit) &&
             skip_prefix(&rest, "?recursive=true")) {
    send_page(out, skip_prefix(&rest, "&cursor=") ? (int)strtol(rest, NULL, 10) : 0);
  } else if (!skip_prefix(&rest, "/owner/model/resolve/") || !skip_prefix(&rest, hub.commit) ||
             !(file = find_file(rest + 1))) {
    refuse(out, 404, "Not here");
  } else if (file->large) {
    redirect(out, hub.redirect ? hub.redirect : store_address, hub.redirect ? "" : rest);
  } else {
    send_file(out, file, request);
  }
}

static void answer(int server) {
  int connection = accept(servers[server].fd, NULL, NULL);
  if (connection < 0) return;
  fcntl(connection, F_SETFD, FD_CLOEXEC);
  char request[4096] = "", target[1024] = "";
  for (size_t size = 0; !strstr(request, "\r\n\r\n");) {
    ssize_t count = read(connection, request + size, sizeof request - 1 - size);
    if (count <= 0) break;
    size += (size_t)count;
  }
  (void)sscanf(request, "GET %1023s", target);
  hub.requests++;
  hub.store_requests += server == STORE;
  *(server == HUB ? &hub.tokens_at_hub : &hub.tokens_at_store) += strcasestr(request, "Authorization") != NULL;
  FILE *out = fdopen(connection, "w");
  if (server == HUB)
    answer_at_hub(out, target, request);
  else if (find_file(target + 1))
    send_file(out, find_file(target + 1), request);
  else
    refuse(out, 404, "Not here");
  (void)fclose(out);
}

static void *serve(void *unused) {
  sigset_t broken_pipe;
  sigemptyset(&broken_pipe);
  sigaddset(&broken_pipe, SIGPIPE);
  pthread_sigmask(SIG_BLOCK, &broken_pipe, NULL);
  while (running) {
    if (poll(servers, 2, POLL_MS) <= 0) continue;
    answer(servers[HUB].revents ? HUB : STORE);
  }
  return unused;
}

/* Returns the port, or 0. The tool is told of the hub's. */
static int bind_server(int server, const char *host, int port) {
  struct sockaddr_in address = {.sin_family = AF_INET, .sin_port = htons((uint16_t)port)};
  socklen_t size = sizeof address;
  inet_pton(AF_INET, host, &address.sin_addr);
  int descriptor = socket(AF_INET, SOCK_STREAM, 0);
  fcntl(descriptor, F_SETFD, FD_CLOEXEC);
  if (bind(descriptor, (struct sockaddr *)&address, size) != 0) {
    close(descriptor);
    return 0;
  }
  assert_int_equal(getsockname(descriptor, (struct sockaddr *)&address, &size), 0);
  if (servers[server].events) close(servers[server].fd);
  servers[server] = (struct pollfd){descriptor, POLLIN, 0};
  port = ntohs(address.sin_port);
  char url[32];
  (void)snprintf(server == STORE ? store_address : url, sizeof url, "http://%s:%d", host, port);
  if (server == HUB) setenv("HF_ENDPOINT", url, 1);
  return port;
}

static void run(void) {
  assert_true(listen(servers[HUB].fd, 8) == 0 && listen(servers[STORE].fd, 8) == 0);
  running = true;
  assert_int_equal(pthread_create(&thread, NULL, serve, NULL), 0);
}

static void halt(void) {
  hub.holds = false;
  if (atomic_exchange(&running, false)) pthread_join(thread, NULL);
}

void mock_hub_start(void) {
  static const char *const cleared[] = {
      "HF_HUB_OFFLINE",          "TRANSFORMERS_OFFLINE",         "HF_TOKEN",
      "HF_TOKEN_PATH",           "HUGGING_FACE_HUB_TOKEN",       "HUGGINGFACE_HUB_CACHE",
      "HF_HUB_DOWNLOAD_TIMEOUT", "HF_HUB_DISABLE_IMPLICIT_TOKEN"};
  require_library("libcurl");
  hub = (mock_hub){.commit = MOCK_COMMIT};
  assert_true((hub.port = bind_server(HUB, "127.0.0.1", 0)) && bind_server(STORE, "127.0.0.1", 0));
  for (size_t i = 0; i < sizeof cleared / sizeof *cleared; i++) unsetenv(cleared[i]);
  setenv("HF_HUB_CACHE", "cache", 1);
  setenv("HF_HOME", "home", 1);
  setenv("no_proxy", "*", 1);
  run();
}

bool mock_hub_move_store(void) {
  halt();
  bool moved = bind_server(STORE, "127.0.0.2", hub.port) != 0;
  run();
  return moved;
}

void mock_hub_refuse_connections(void) {
  halt();
  assert_true((hub.port = bind_server(HUB, "127.0.0.1", 0)));
}

static void set_checksum(mock_file *file) {
#ifdef SINTER_CAN_PULL
  char *text = malloc(file->size + 32);
  size_t start = file->large ? 0 : (size_t)sprintf(text, "blob %zu", file->size) + 1;
  memcpy(text + start, file->bytes, file->size);
  unsigned char digest[EVP_MAX_MD_SIZE];
  unsigned size = 0;
  assert_true(EVP_Digest(text, start + file->size, digest, &size, file->large ? EVP_sha256() : EVP_sha1(), NULL));
  for (unsigned i = 0; i < size; i++) (void)snprintf(file->checksum + 2 * i, 3, "%02x", digest[i]);
  free(text);
#else
  fail_test("%s needs libcrypto", file->path);
#endif
}

mock_file *mock_hub_add(const char *path, const void *bytes, size_t size) {
  assert_true((size_t)hub.file_count < sizeof hub.files / sizeof *hub.files);
  mock_file *file = &hub.files[hub.file_count++];
  const char *ending = strrchr(path, '.');
  *file = (mock_file){.bytes = calloc(size + 1, 1), .size = size, .listed_size = size};
  file->large = strcmp(ending, ".safetensors") == 0 || strcmp(ending, ".bin") == 0;
  (void)snprintf(file->path, sizeof file->path, "%s", path);
  memcpy(file->bytes, bytes, size);
  set_checksum(file);
  return file;
}

int mock_hub_end(void **state) {
  halt();
  for (int server = HUB; server <= STORE; server++) {
    if (servers[server].events) close(servers[server].fd);
    servers[server].events = 0;
  }
  while (hub.file_count) free(hub.files[--hub.file_count].bytes);
  return scratch_end(state);
}
