#include "hub/settings.h"

#include "text.h"

#include <ctype.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { USUAL_TIMEOUT = 30, LONGEST_TIMEOUT = 3600 };

/* An empty variable counts as unset. */
static const char *setting(const char *name, const char *fallback) {
  const char *value = getenv(name);
  return value && *value ? value : fallback;
}

static bool is_true(const char *value) {
  static const char *const spellings[] = {"1", "on", "yes", "true"};
  for (size_t i = 0; i < COUNT(spellings); i++)
    if (strcasecmp(value, spellings[i]) == 0) return true;
  return false;
}

bool hub_is_offline(void) { return is_true(setting("HF_HUB_OFFLINE", setting("TRANSFORMERS_OFFLINE", ""))); }

/* The file that `hf auth login` writes. The first of these variables that is set decides where it is. */
static FILE *open_token_file(void) {
  static const char *const places[][2] = {{"HF_TOKEN_PATH", ""},
                                          {"HF_HOME", "/token"},
                                          {"XDG_CACHE_HOME", "/huggingface/token"},
                                          {"HOME", "/.cache/huggingface/token"}};
  for (size_t i = 0; i < COUNT(places); i++) {
    const char *value = setting(places[i][0], NULL);
    if (!value) continue;
    bool from_home = value[0] == '~' && (value[1] == '/' || !value[1]);
    char path[PATH_MAX + 1];
    (void)snprintf(path, sizeof path, "%s%s%s", from_home ? setting("HOME", "~") : "", value + from_home, places[i][1]);
    return fopen(path, "re");
  }
  return NULL;
}

static sn_status read_token(char *token, size_t room) {
  if (is_true(setting("HF_HUB_DISABLE_IMPLICIT_TOKEN", ""))) return SN_OK;
  const char *given = setting("HF_TOKEN", setting("HUGGING_FACE_HUB_TOKEN", NULL));
  FILE *file = given ? NULL : open_token_file();
  if (given) (void)snprintf(token, room, "%s", given);
  if (file) {
    token[fread(token, 1, room - 1, file)] = '\0';
    (void)fclose(file);
  }
  size_t start = strspn(token, " \t\r\n"), end = start;
  while (isgraph((unsigned char)token[end])) end++;
  if (strlen(token) == room - 1 || token[end + strspn(token + end, " \t\r\n")])
    return sn_fail(SN_ERROR_FILE, "%s does not hold a token, which is one word", given ? "HF_TOKEN" : "the token file");
  token[end] = '\0';
  memmove(token, token + start, end - start + 1);
  return SN_OK;
}

sn_status read_hub_settings(hub_settings *settings) {
  long timeout = strtol(setting("HF_HUB_DOWNLOAD_TIMEOUT", "0"), NULL, 10);
  if (timeout > LONGEST_TIMEOUT) timeout = LONGEST_TIMEOUT;
  *settings = (hub_settings){
      .certificates = setting("SSL_CERT_FILE", setting("REQUESTS_CA_BUNDLE", setting("CURL_CA_BUNDLE", NULL))),
      .timeout = timeout > 0 ? timeout : USUAL_TIMEOUT};
  const char *endpoint = setting("HF_ENDPOINT", "https://huggingface.co");
  size_t length = strlen(endpoint);
  while (length && endpoint[length - 1] == '/') length--;
  char *kept = settings->endpoint;
  if (length < sizeof settings->endpoint) memcpy(kept, endpoint, length);
  if (strncmp(kept, "https://", 8) != 0 && strncmp(kept, "http://", 7) != 0)
    return sn_fail(SN_ERROR_FILE, "HF_ENDPOINT is not an address that begins with https:// or http://");
  return read_token(settings->token, sizeof settings->token);
}
