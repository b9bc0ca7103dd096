#include "serve/server.h"
#include "text.h"

#include <event2/http_struct.h>
#include <stdlib.h>
#include <string.h>

static void set_header(struct evhttp_request *request, const char *name, const char *value) {
  evhttp_add_header(evhttp_request_get_output_headers(request), name, value);
}

static const char *header_of(struct evhttp_request *request, const char *name) {
  const char *value = evhttp_find_header(evhttp_request_get_input_headers(request), name);
  return value ? value : "";
}

/* Sends the request's output buffer, and this text after it. */
static void respond(connection *c, int status, sn_text text) {
  struct evhttp_request *request = end_answer(c);
  set_header(request, "Content-Type", "application/json");
  if (status == 429 || status == 503) set_header(request, "Retry-After", "1");
  evbuffer_add(evhttp_request_get_output_buffer(request), text.bytes, text.size);
  evhttp_send_reply(request, status, status == 429 ? "Too Many Requests" : NULL, NULL);
}

static void respond_with_error(connection *c, const api_error *error) {
  memory_file body = {0};
  if (open_memory(&body)) put_api_error(body.file, error);
  respond(c, error->status, text_of_memory(&body));
  close_memory(&body);
}

static void put_model(FILE *out, const server *s, const char *name) {
  fputs("{\"id\": ", out);
  put_json_string(out, name);
  fprintf(out, ", \"object\": \"model\", \"created\": %lld, \"owned_by\": \"sinter\"}", s->started);
}

/* All of them, or the one that is `wanted`. */
static bool put_models(FILE *out, const server *s, const char *wanted, api_error *error) {
  const char *names[] = {s->writer.name, s->embedder.name};
  size_t count = 0;
  if (!wanted) fputs("{\"object\": \"list\", \"data\": [", out);
  for (size_t i = 0; i < COUNT(names); i++) {
    if (!names[i] || (wanted && strcmp(names[i], wanted) != 0)) continue;
    fputs(count++ ? ", " : "", out);
    put_model(out, s, names[i]);
  }
  fputs(wanted ? "\n" : "]}\n", out);
  return count || refuse(error, 404, "model", "there is no such model; /v1/models lists them");
}

static bool has_method(struct evhttp_request *request, enum evhttp_cmd_type method, api_error *error) {
  const char *name = method == EVHTTP_REQ_GET ? "GET" : "POST";
  if (evhttp_request_get_command(request) == method) return true;
  set_header(request, "Allow", name);
  return refuse(error, 405, "", "this path takes %s", name);
}

/* The health check, or else the models. */
static bool describe(connection *c, bool is_health, const char *wanted, api_error *error) {
  memory_file body = {0};
  if (!has_method(c->request, EVHTTP_REQ_GET, error)) return false;
  if (!open_memory(&body)) return refuse(error, 503, "", "out of memory");
  if (is_health) fprintf(body.file, "{\"status\": \"ok\", \"requests\": %lld}\n", (long long)c->server->load);
  if (is_health || put_models(body.file, c->server, wanted, error)) respond(c, HTTP_OK, text_of_memory(&body));
  close_memory(&body);
  return !error->status;
}

static int64_t load_of(const job *j) {
  return j->request.endpoint == API_EMBEDDINGS ? 1 : (int64_t)(j->request.prompt_count * j->request.copies);
}

static void free_job(job *j) {
  free_request(&j->request);
  close_memory(&j->output);
  free(j);
}

static bool has_room(const server *s, int64_t load, api_error *error) {
  long long most = s->settings.max_requests;
  if (load > most) return refuse(error, 400, "n", "the request has more choices than the server's limit of %lld", most);
  return s->load + load <= most ||
         refuse(error, 429, "", "the server has its limit of %lld requests; try again soon", most);
}

/* A browser sends this type to another site only after asking that site's leave. */
static bool has_json(struct evhttp_request *request, api_error *error) {
  static const char json[] = "application/json";
  const char *type = header_of(request, "Content-Type");
  return (evutil_ascii_strncasecmp(type, json, strlen(json)) == 0 && strcspn(type, "; ") == strlen(json)) ||
         refuse(error, 415, "", "the header Content-Type must be %s", json);
}

static bool begin_job(connection *c, api_endpoint endpoint, api_error *error) {
  server *s = c->server;
  if (!has_method(c->request, EVHTTP_REQ_POST, error) || !has_json(c->request, error) || !has_room(s, 1, error))
    return false;
  struct evbuffer *input = evhttp_request_get_input_buffer(c->request);
  size_t size = evbuffer_get_length(input);
  const char *body = size ? (const char *)evbuffer_pullup(input, -1) : "";
  job *j = body ? calloc(1, sizeof *j) : NULL;
  if (!j) return refuse(error, 503, "", "out of memory");
  j->request = (api_request){endpoint, endpoint == API_EMBEDDINGS ? &s->embedder : &s->writer, .prompt_count = 0};
  if (!open_memory(&j->output)) refuse(error, 503, "", "out of memory");
  if (error->status || !read_request(&j->request, body, size, error) || !has_room(s, load_of(j), error)) {
    free_job(j);
    return false;
  }
  evbuffer_drain(input, size);
  s->load += load_of(j);
  j->connection = c;
  j->next_open = s->jobs;
  c->job = s->jobs = j;
  watch_for_leaving(c);
  give_job(&s->worker, j);
  return true;
}

/* Returns false if it has neither responded nor begun a job. */
static bool route(connection *c, const char *path, api_error *error) {
  static const char *const endpoints[] = {
      [API_CHAT] = "/v1/chat/completions", [API_COMPLETIONS] = "/v1/completions", [API_EMBEDDINGS] = "/v1/embeddings"};
  static const char one_model[] = "/v1/models/";
  const server *s = c->server;
  if (!check_origin(&s->settings, c->request, error)) return false;
  if (!s->bound) return refuse(error, 503, "", "the server is shutting down");
  if (evhttp_request_get_command(c->request) == EVHTTP_REQ_OPTIONS) {
    set_header(c->request, "Access-Control-Allow-Headers", header_of(c->request, "Access-Control-Request-Headers"));
    respond(c, HTTP_NOCONTENT, (sn_text){"", 0});
    return true;
  }
  if (strcmp(path, "/health") == 0) return describe(c, true, NULL, error);
  if (!check_key(&s->settings, c->request, error)) return false;
  if (strcmp(path, "/v1/models") == 0) return describe(c, false, NULL, error);
  if (strncmp(path, one_model, strlen(one_model)) == 0) return describe(c, false, path + strlen(one_model), error);
  for (size_t i = 0; i < COUNT(endpoints); i++)
    if (strcmp(path, endpoints[i]) == 0) return begin_job(c, (api_endpoint)i, error);
  return refuse(error, 404, "", "%.80s is not supported; the paths are %s, %s, %s, /v1/models and /health", path,
                endpoints[0], endpoints[1], endpoints[2]);
}

void on_request(struct evhttp_request *request, void *context) {
  connection *c = begin_answer(context, request);
  const char *encoded = evhttp_uri_get_path(evhttp_request_get_evhttp_uri(request));
  char *path = c ? evhttp_uridecode(encoded ? encoded : "", 0, NULL) : NULL;
  api_error error = {0};
  if (!c)
    evhttp_send_error(request, HTTP_SERVUNAVAIL, NULL);
  else if (path ? !route(c, path, &error) : !refuse(&error, 503, "", "out of memory"))
    respond_with_error(c, &error);
  free(path);
}

/* The head goes out with the first token, so that a failure before it still gets its own status. */
static void stream(job *j, bool finished) {
  connection *c = j->connection;
  struct evbuffer *chunk = evhttp_request_get_output_buffer(c->request);
  if (!j->is_streaming) {
    set_header(c->request, "Content-Type", "text/event-stream");
    set_header(c->request, "Cache-Control", "no-cache");
    /* HTTP/1.0 has no chunks, so only closing can end the stream. */
    if (c->request->minor == 0) evhttp_remove_header(evhttp_request_get_input_headers(c->request), "Connection");
    evhttp_send_reply_start(c->request, HTTP_OK, NULL);
    j->is_streaming = true;
  }
  if (finished && j->error.status) {
    fputs("data: ", j->output.file);
    put_api_error(j->output.file, &j->error);
    fputc('\n', j->output.file);
  }
  sn_text text = text_of_memory(&j->output);
  bool is_stuck = evbuffer_get_length(bufferevent_get_output(c->socket)) > MAX_UNSENT_BYTES;
  if (is_stuck || evbuffer_add(chunk, text.bytes, text.size) != 0) {
    close_soon(c);
    return;
  }
  (void)fseek(j->output.file, 0, SEEK_SET);
  evhttp_send_reply_chunk(c->request, chunk);
  if (finished) evhttp_send_reply_end(end_answer(c));
}

static void send_output(job *j) {
  if (j->request.streams && (j->is_streaming || (!j->error.status && text_of_memory(&j->output).size)))
    stream(j, j->finished);
  else if (j->finished && j->error.status)
    respond_with_error(j->connection, &j->error);
  else if (j->finished)
    respond(j->connection, HTTP_OK, text_of_memory(&j->output));
}

void on_output(evutil_socket_t bell, short what, void *context) {
  server *s = context;
  char rings[256];
  (void)what, (void)recv(bell, rings, sizeof rings, 0);
  pthread_mutex_lock(&s->worker.lock);
  for (job **at = &s->jobs, *j; (j = *at);) {
    if (j->connection) send_output(j);
    if (!j->finished) {
      at = &j->next_open;
      continue;
    }
    if (j->connection) j->connection->job = NULL; /* it is about to be closed */
    *at = j->next_open;
    s->load -= load_of(j);
    free_job(j);
  }
  pthread_mutex_unlock(&s->worker.lock);
  end_if_drained(s);
}
