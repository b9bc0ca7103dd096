#include "serve/server.h"

#include "text.h"

#include <errno.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <signal.h>
#include <string.h>
#include <sys/resource.h>
#include <time.h>

/* Without a descriptor to spare, accepting would fail over and over. */
static sn_status allow_connections(int64_t count) {
  enum { OTHER_FILES = 128 };
  struct rlimit files;
  rlim_t needed = (rlim_t)count + OTHER_FILES;
  if (getrlimit(RLIMIT_NOFILE, &files) != 0 || files.rlim_cur >= needed) return SN_OK;
  files.rlim_cur = needed;
  if (setrlimit(RLIMIT_NOFILE, &files) == 0) return SN_OK;
  return sn_fail(SN_ERROR_ARGUMENT, "--max-connections %lld needs more open files than the system allows",
                 (long long)count);
}

static sn_status take_port(server *s) {
  enum { BACKLOG = 1024 };
  struct sockaddr_storage address;
  int size;
  if (check_address(&s->settings, &address, &size) != SN_OK) return sn_last_status();
  struct evconnlistener *listener =
      evconnlistener_new_bind(s->base, NULL, NULL, LEV_OPT_CLOSE_ON_FREE | LEV_OPT_CLOSE_ON_EXEC | LEV_OPT_REUSEABLE,
                              BACKLOG, (struct sockaddr *)&address, size);
  if (!listener)
    return sn_fail(SN_ERROR_FILE, "cannot listen on %s, port %d: %s", s->settings.host, (int)s->settings.port,
                   strerror(errno));
  evutil_socket_t socket = evconnlistener_get_fd(listener);
  /* Connections inherit this, and then each token goes out at once. */
  (void)setsockopt(socket, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
  (void)getsockname(socket, (struct sockaddr *)&address, &(socklen_t){sizeof address});
  bool is_four = address.ss_family == AF_INET;
  int port = ntohs(is_four ? ((struct sockaddr_in *)&address)->sin_port : ((struct sockaddr_in6 *)&address)->sin6_port);
  (void)snprintf(s->url, sizeof s->url, is_four ? "http://%s:%d/v1" : "http://[%s]:%d/v1", s->settings.host, port);
  if ((s->bound = evhttp_bind_listener(s->http, listener))) return SN_OK;
  evconnlistener_free(listener);
  return sn_fail(SN_ERROR_MEMORY, "out of host memory");
}

sn_status open_server(server *s) {
  if (allow_connections(s->settings.max_connections) != SN_OK) return sn_last_status();
  if (!(s->base = event_base_new()) || !(s->http = evhttp_new(s->base)))
    return sn_fail(SN_ERROR_MEMORY, "cannot start libevent");
  s->started = time(NULL);
  evhttp_set_max_body_size(s->http, MAX_BODY_BYTES);
  evhttp_set_max_headers_size(s->http, MAX_HEADER_BYTES);
  evhttp_set_flags(s->http, EVHTTP_SERVER_LINGERING_CLOSE); /* so that a client that is still sending gets its 413 */
  evhttp_set_allowed_methods(s->http, EVHTTP_REQ_GET | EVHTTP_REQ_POST | EVHTTP_REQ_OPTIONS | EVHTTP_REQ_PUT |
                                          EVHTTP_REQ_DELETE | EVHTTP_REQ_PATCH);
  evhttp_set_bevcb(s->http, accept_connection, s);
  evhttp_set_gencb(s->http, on_request, s);
  return take_port(s);
}

void end_if_drained(server *s) {
  if (!s->bound && !s->jobs && !s->connections) event_base_loopexit(s->base, NULL);
}

/* The first signal ends the connections that are not being answered, and a second one the rest. */
static void on_signal(evutil_socket_t number, short what, void *context) {
  server *s = context;
  (void)number, (void)what;
  bool is_first = s->bound != NULL;
  if (is_first) evhttp_del_accept_socket(s->http, s->bound);
  s->bound = NULL;
  if (is_first && s->jobs) fputs("finishing the requests under way; a second signal cuts them off\n", stderr);
  for (connection *c = s->connections; c; c = c->next)
    if (!is_first || !c->is_answering) close_soon(c);
  end_if_drained(s);
}

sn_status run_server(server *s, void (*on_ready)(const server *s)) {
  evutil_socket_t bell[2];
  if (evutil_socketpair(AF_UNIX, SOCK_STREAM, 0, bell) != 0)
    return sn_fail(SN_ERROR_FILE, "cannot make a socket: %s", strerror(errno));
  for (int i = 0; i < 2; i++) evutil_make_socket_nonblocking(bell[i]);
  s->worker.bell = bell[1];
  (void)signal(SIGPIPE, SIG_IGN);
  struct event *events[] = {event_new(s->base, bell[0], EV_READ | EV_PERSIST, on_output, s),
                            evsignal_new(s->base, SIGTERM, on_signal, s), evsignal_new(s->base, SIGINT, on_signal, s)};
  sn_status status = SN_OK;
  for (size_t i = 0; i < COUNT(events); i++)
    if (!events[i] || event_add(events[i], NULL) != 0) status = sn_fail(SN_ERROR_MEMORY, "cannot start libevent");
  if (status == SN_OK && (status = start_worker(&s->worker)) == SN_OK) {
    on_ready(s);
    if (event_base_dispatch(s->base) != 0) status = sn_fail(SN_ERROR_FILE, "libevent's loop failed");
    stop_worker(&s->worker);
  }
  for (size_t i = 0; i < COUNT(events); i++)
    if (events[i]) event_free(events[i]);
  for (int i = 0; i < 2; i++) evutil_closesocket(bell[i]);
  return status;
}

void close_server(server *s) {
  s->bound = NULL;
  if (s->http) evhttp_free(s->http);
  if (s->base) event_base_free(s->base);
}
