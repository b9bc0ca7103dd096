/* libevent 2.1 tells of a connection only once a whole request has come, and its timeouts start again with each byte.
 * To bound connections and slow clients, this makes each connection's bufferevent, and gives it a deadline of its own.
 */
#include "serve/server.h"

#include <stdlib.h>
#include <string.h>

static struct timeval timeout_of(const server *s) {
  return (struct timeval){(time_t)s->settings.timeout, (int)((int64_t)(s->settings.timeout * 1e6) % 1000000)};
}

static void start_clock(connection *c) {
  struct timeval timeout = timeout_of(c->server);
  event_add(c->deadline, &timeout);
}

void close_soon(connection *c) {
  c->has_input = false;
  if (c->http) event_active(c->deadline, EV_TIMEOUT, 0);
}

static void forget(connection *c) {
  server *s = c->server;
  connection **at = &s->connections;
  while (*at != c) at = &(*at)->next;
  *at = c->next;
  event_free(c->deadline);
  free(c);
  if (s->connection_count-- >= s->settings.max_connections && s->bound)
    evconnlistener_enable(evhttp_bound_socket_get_listener(s->bound));
  end_if_drained(s);
}

static void on_close(struct evhttp_connection *http, void *context) {
  connection *c = context;
  (void)http;
  if (c->job) {
    c->job->connection = NULL;
    c->job->abandoned = true;
  }
  /* libevent leaves a request that is being answered to us, unless it is still on the connection's list. */
  if (c->request && !evhttp_request_get_connection(c->request)) evhttp_request_free(c->request);
  if (c->watch) evbuffer_remove_cb_entry(bufferevent_get_input(c->socket), c->watch);
  forget(c);
}

/* The limits of evhttp leave out the lines between chunks, and what comes during an answer. */
static void on_input(struct evbuffer *input, const struct evbuffer_cb_info *change, void *context) {
  connection *c = context;
  c->has_input |= change->n_added > 0;
  if (evbuffer_get_length(input) > MAX_BODY_BYTES + 2 * MAX_HEADER_BYTES) close_soon(c);
}

/* By now evhttp has made its connection, and has passed that to the bufferevent as the argument of its callbacks. */
static void adopt(connection *c) {
  void *http = NULL;
  bufferevent_getcb(c->socket, NULL, NULL, NULL, &http);
  bufferevent_decref(c->socket);
  if (!(c->http = http)) {
    forget(c);
    return;
  }
  evhttp_connection_set_closecb(c->http, on_close, c);
  c->watch = evbuffer_add_cb(bufferevent_get_input(c->socket), on_input, c);
  struct timeval timeout = timeout_of(c->server);
  bufferevent_set_timeouts(c->socket, NULL, &timeout);
  start_clock(c);
  if (!c->watch || !c->server->bound) close_soon(c);
}

static void on_deadline(evutil_socket_t unused, short what, void *context) {
  static const char late[] =
      "HTTP/1.1 408 Request Timeout\r\nContent-Type: application/json\r\nConnection: close\r\n\r\n"
      "{\"error\": {\"type\": \"invalid_request_error\", \"message\": \"the request came too slowly\"}}\n";
  connection *c = context;
  (void)unused, (void)what;
  if (!c->http) {
    adopt(c);
    return;
  }
  if (c->has_input && !c->is_answering) (void)send(bufferevent_getfd(c->socket), late, strlen(late), 0);
  evhttp_connection_free(c->http);
}

struct bufferevent *accept_connection(struct event_base *base, void *context) {
  server *s = context;
  connection *c = calloc(1, sizeof *c);
  struct event *deadline = c ? evtimer_new(base, on_deadline, c) : NULL;
  struct bufferevent *socket = deadline ? bufferevent_socket_new(base, -1, BEV_OPT_CLOSE_ON_FREE) : NULL;
  if (!socket) {
    if (deadline) event_free(deadline);
    free(c);
    return NULL;
  }
  *c = (connection){s, s->connections, socket, .deadline = deadline};
  s->connections = c;
  bufferevent_incref(socket);
  event_active(deadline, EV_TIMEOUT, 0); /* runs before the loop next reads anything */
  if (++s->connection_count >= s->settings.max_connections)
    evconnlistener_disable(evhttp_bound_socket_get_listener(s->bound));
  return socket;
}

static void on_sent(struct evhttp_request *request, void *context) {
  connection *c = context;
  (void)request;
  c->is_answering = false;
  c->has_input = evbuffer_get_length(bufferevent_get_input(c->socket)) > 0;
  if (c->server->bound)
    start_clock(c);
  else
    close_soon(c);
}

connection *begin_answer(server *s, struct evhttp_request *request) {
  connection *c = s->connections;
  while (c && c->http != evhttp_request_get_connection(request)) c = c->next;
  if (!c) return NULL;
  event_del(c->deadline);
  c->is_answering = true;
  c->request = request;
  evhttp_request_set_on_complete_cb(request, on_sent, c);
  return c;
}

/* evhttp stops reading after a body, and so would see the end of the connection only when it next writes. */
void watch_for_leaving(connection *c) {
  bufferevent_data_cb on_written;
  bufferevent_event_cb on_event;
  bufferevent_getcb(c->socket, NULL, &on_written, &on_event, NULL);
  bufferevent_setcb(c->socket, NULL, on_written, on_event, c->http);
  bufferevent_enable(c->socket, EV_READ);
}

struct evhttp_request *end_answer(connection *c) {
  struct evhttp_request *request = c->request;
  if (c->job) c->job->connection = NULL;
  c->job = NULL;
  c->request = NULL;
  start_clock(c);
  return request;
}
