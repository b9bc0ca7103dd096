/* Who may use the server. Listening on loopback keeps out other machines, but not the pages in a browser on this one.
 * A page may post to any address, and may have a name of its own resolve to 127.0.0.1 in order to read the answers.
 * The first shows in the header Origin, and the second in Host. */
#include "serve/server.h"

#include <netinet/in.h>
#include <string.h>

static bool parse_address(const char *host, uint16_t port, struct sockaddr_storage *address) {
  struct sockaddr_in *four = (struct sockaddr_in *)address;
  struct sockaddr_in6 *six = (struct sockaddr_in6 *)address;
  *address = (struct sockaddr_storage){0};
  if (evutil_inet_pton(AF_INET, evutil_ascii_strcasecmp(host, "localhost") == 0 ? "127.0.0.1" : host,
                       &four->sin_addr) == 1) {
    four->sin_family = AF_INET;
    four->sin_port = htons(port);
    return true;
  }
  six->sin6_family = AF_INET6;
  six->sin6_port = htons(port);
  return evutil_inet_pton(AF_INET6, host, &six->sin6_addr) == 1;
}

static bool is_loopback(const struct sockaddr_storage *address) {
  if (address->ss_family == AF_INET) return ntohl(((const struct sockaddr_in *)address)->sin_addr.s_addr) >> 24 == 127;
  return IN6_IS_ADDR_LOOPBACK(&((const struct sockaddr_in6 *)address)->sin6_addr);
}

sn_status check_address(const server_settings *settings, struct sockaddr_storage *address, int *size) {
  struct sockaddr_storage parsed;
  if (!parse_address(settings->host, (uint16_t)settings->port, &parsed))
    return sn_fail(SN_ERROR_ARGUMENT, "--host takes an IP address or localhost, not \"%s\"", settings->host);
  if (!is_loopback(&parsed) && !settings->api_key)
    return sn_fail(SN_ERROR_ARGUMENT,
                   "other machines can reach --host %s, so it needs an API key: set SINTER_API_KEY or give --api-key",
                   settings->host);
  if (!address) return SN_OK;
  *address = parsed;
  *size = parsed.ss_family == AF_INET ? sizeof(struct sockaddr_in) : sizeof(struct sockaddr_in6);
  return SN_OK;
}

static bool names_loopback(const char *header) {
  char host[64];
  bool is_bracketed = *header == '[';
  size_t size = strcspn(header += is_bracketed, is_bracketed ? "]" : ":");
  struct sockaddr_storage address;
  if (size >= sizeof host) return false;
  memcpy(host, header, size);
  host[size] = 0;
  return parse_address(host, 0, &address) && is_loopback(&address);
}

bool check_origin(const server_settings *settings, struct evhttp_request *request, api_error *error) {
  const struct evkeyvalq *headers = evhttp_request_get_input_headers(request);
  const char *host = evhttp_find_header(headers, "Host"), *origin = evhttp_find_header(headers, "Origin");
  if (host && !settings->api_key && !names_loopback(host))
    return refuse(error, 403, "", "without an API key, the header Host must name localhost or a loopback address");
  if (!origin) return true;
  if (!settings->allowed_origin || strcmp(origin, settings->allowed_origin) != 0)
    return refuse(error, 403, "", "web pages may use this server only from the Origin that --allow-origin names");
  evhttp_add_header(evhttp_request_get_output_headers(request), "Access-Control-Allow-Origin", origin);
  return true;
}

/* Takes a time that does not tell how much of the key is right. */
static bool is_key(const char *given, const char *key) {
  size_t size = strlen(given), key_size = strlen(key);
  volatile size_t difference = size ^ key_size;
  for (size_t i = 0; i < size; i++) difference |= (unsigned char)(given[i] ^ key[i % key_size]);
  return difference == 0;
}

bool check_key(const server_settings *settings, struct evhttp_request *request, api_error *error) {
  static const char scheme[] = "Bearer ";
  const char *given = evhttp_find_header(evhttp_request_get_input_headers(request), "Authorization");
  if (!settings->api_key) return true;
  if (given && evutil_ascii_strncasecmp(given, scheme, strlen(scheme)) == 0 &&
      is_key(given + strlen(scheme), settings->api_key))
    return true;
  evhttp_add_header(evhttp_request_get_output_headers(request), "WWW-Authenticate", "Bearer");
  error->code = "invalid_api_key";
  return refuse(error, 401, "", "the API key is missing or wrong; send it as \"Authorization: Bearer KEY\"");
}
