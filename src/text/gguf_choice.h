/* Which of a repository's GGUF files is its model. The library asks this of a folder and the tool of the hub's list,
 * and they must agree. A name may carry a tag, as in "owner/model:Q8_0", which is a part of the file's name. */
#ifndef SINTER_TEXT_GGUF_CHOICE_H
#define SINTER_TEXT_GGUF_CHOICE_H

#include <stdbool.h>
#include <string.h>

static inline bool gguf_same_letters(const char *text, const char *word) {
  for (; *word; text++, word++)
    if (*text != *word && !((*word | 0x20) >= 'a' && (*word | 0x20) <= 'z' && (*text ^ *word) == 0x20)) return false;
  return true;
}

/* In either case, and between dots, dashes or the ends of the name: "Q4_K" is not in "model-Q4_K_M.gguf". */
static inline bool gguf_name_has(const char *name, const char *word) {
  for (const char *at = name; *at; at++)
    if ((at == name || strchr(".-_", at[-1])) && gguf_same_letters(at, word) && strchr(".-", at[strlen(word)]))
      return true;
  return false;
}

/* The length of "-00001-of-00003.gguf" if the path ends like that, or else 0. */
static inline size_t gguf_part_ending(const char *path) {
  static const char form[] = "-#####-of-#####.gguf";
  size_t length = strlen(path), size = sizeof form - 1;
  for (size_t i = 0; length >= size && i < size; i++) {
    char c = path[length - size + i];
    if (form[i] == '#' ? c < '0' || c > '9' : c != form[i]) return 0;
  }
  return length >= size ? size : 0;
}

/* How well a file suits: 0 not at all, and of the others the highest, or the first in the order of their paths. */
static inline int gguf_preference(const char *path, const char *tag) {
  static const char *const others[] = {"mmproj", "imatrix", "adapter", "tokenizer"};
  static const char *const usual[] = {"F32",    "BF16",   "F16",  "Q2_K", "Q3_K_M", "Q4_0",
                                      "Q4_K_S", "Q5_K_M", "Q6_K", "Q8_0", "Q4_K_M"};
  const char *slash = strchr(path, '/'), *name = slash ? slash + 1 : path;
  size_t length = strlen(name), part = gguf_part_ending(name);
  if (strchr(name, '/') || length < 5 || strcmp(name + length - 5, ".gguf") != 0) return 0;
  if (part && strncmp(name + length - part, "-00001", 6) != 0) return 0;
  if (tag && strcmp(name, tag) == 0) return 2;
  for (size_t i = 0; i < sizeof others / sizeof *others; i++)
    if (strncmp(name, others[i], strlen(others[i])) == 0) return 0;
  if (gguf_name_has(name, "mmproj") || strstr(name, "imatrix.gguf")) return 0;
  if (tag) return gguf_name_has(name, tag);
  for (int i = sizeof usual / sizeof *usual; i-- > 0;)
    if (gguf_name_has(name, usual[i])) return i + 2;
  return 1;
}

#endif
