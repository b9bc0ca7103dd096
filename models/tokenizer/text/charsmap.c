/* SentencePiece's table of replacements. It holds the size of a trie, the trie, and then the replacements, each ended
 * by a zero byte. The trie is a double array of 32-bit units, in the layout of the Darts-clone library: a node's child
 * for a byte lies at the node's base XOR that byte, and names the byte in its label. */
#include "tokenizer/text/steps.h"

enum { UNIT = 4, HAS_VALUE = 1 << 8, IS_FAR = 1 << 9 };

static uint32_t word_at(sn_text map, size_t index) {
  const unsigned char *at = (const unsigned char *)map.bytes + UNIT * index;
  return at[0] | (uint32_t)at[1] << 8 | (uint32_t)at[2] << 16 | (uint32_t)at[3] << 24;
}

static uint32_t offset_of(uint32_t unit) { return unit >> 10 << (unit & IS_FAR ? 8 : 0); }
static uint32_t label_of(uint32_t unit) { return unit & 0x800000ffU; }
static sn_text replacements_of(sn_text map) { return skip(map, UNIT + (size_t)word_at(map, 0)); }

sn_status check_charsmap(sn_text map) {
  if (map.size <= UNIT || word_at(map, 0) == 0 || word_at(map, 0) % UNIT || word_at(map, 0) > map.size - UNIT)
    return damaged("its precompiled_charsmap is cut off");
  sn_text replacements = replacements_of(map);
  if (utf8_valid_size(replacements) < replacements.size) return damaged("its precompiled_charsmap is not UTF-8");
  return SN_OK;
}

/* Appends the replacement of the shortest or the longest start of `key` that has one, and returns the size of that
 * start, or 0. Nothing in the file is trusted to lie within it, or to end. */
static size_t put_replacement(workspace *work, buffer *to, sn_text map, sn_text key, bool longest) {
  enum { LONGEST_KEY = 64 };
  uint32_t count = word_at(map, 0) / UNIT, node = offset_of(word_at(map, 1)), unit, at = 0;
  size_t size = 0;
  for (size_t i = 0; i < key.size && i < LONGEST_KEY && (longest || !size); i++) {
    unsigned char byte = (unsigned char)key.bytes[i];
    if (byte == 0 || (node ^= byte) >= count || label_of(unit = word_at(map, 1 + node)) != byte) break;
    node ^= offset_of(unit);
    bool ends_character = i + 1 == key.size || !continues_character(key.bytes[i + 1]);
    if (unit & HAS_VALUE && (ends_character || !longest)) at = node, size = i + 1;
  }
  if (!size) return 0;
  sn_text replacements = replacements_of(map);
  size_t begin = at < count ? word_at(map, 1 + at) & 0x7fffffffU : SIZE_MAX;
  if (begin >= replacements.size || continues_character(replacements.bytes[begin]))
    work->status = damaged("tokenizer: its precompiled_charsmap is damaged");
  else
    put(work, to,
        (sn_text){replacements.bytes + begin, strnlen(replacements.bytes + begin, replacements.size - begin)});
  return size;
}

/* As `tokenizers` does it, which is not quite SentencePiece's way: a short cluster whole, or else each character. */
static void put_by_clusters(workspace *work, buffer *to, sn_text map, sn_text text) {
  enum { LONGEST_CLUSTER = 5 };
  for (size_t at = 0, end; at < text.size && work->status == SN_OK; at = end) {
    end = grapheme_end(text, at);
    bool is_short_cluster = end - at <= LONGEST_CLUSTER && character_end(text, at) < end;
    if (is_short_cluster && put_replacement(work, to, map, slice(text, at, end), false)) continue;
    for (size_t next; at < end; at = next) {
      next = character_end(text, at);
      if (!put_replacement(work, to, map, slice(text, at, next), false)) put(work, to, slice(text, at, next));
    }
  }
}

void put_mapped(workspace *work, buffer *to, const step *by, sn_text text) {
  if (!by->longest_match) put_by_clusters(work, to, by->text, text);
  for (size_t at = 0, size; by->longest_match && at < text.size && work->status == SN_OK; at += size) {
    if ((size = put_replacement(work, to, by->text, skip(text, at), true))) continue;
    size = character_end(text, at) - at;
    put(work, to, slice(text, at, at + size));
  }
}
