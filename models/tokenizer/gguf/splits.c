/* The patterns are those that the models publish, in Oniguruma's syntax. Where llama.cpp matches something else, they
 * follow llama.cpp. */
#include "tokenizer/gguf/splits.h"

#include "gguf/keys.h"

#define SPACES "\\s+(?!\\S)|\\s+"
#define LINES "\\s*[\\r\\n]+|" SPACES
#define GPT2 "'(?:s|t|re|ve|m|ll|d)| ?\\p{L}+| ?\\p{N}+| ?[^\\s\\p{L}\\p{N}]+|" SPACES
#define ENDING "'(?:[sStTmMdD]|[rRvV][eE]|[lL][lL])"
#define LEAD "[^\\r\\n\\p{L}\\p{N}]?"
#define GPT4(letters, digits) ENDING "|" LEAD "[" letters "]+|" digits "| ?[^\\s" letters "\\p{N}]+[\\r\\n]*|" LINES
/* A word ends before a capital. Only ASCII's letters count as having a case. */
#define UPPER "[\\p{L}&&[^a-z]]"
#define LOWER "[\\p{L}&&[^A-Z]]"
#define CASED(ending, digits)                                                                                          \
  LEAD UPPER "*" LOWER "+" ending "|" LEAD UPPER "+" LOWER "*" ending "|" digits                                       \
             "| ?[^\\s\\p{L}\\p{N}]+[\\r\\n/]*|" LINES
/* DeepSeek lists the letters with case of an old Unicode, and takes much more than its scripts for Asian. */
#define OLD_CASED_WORD                                                                                                 \
  "\\s?[\\p{Lu}\\p{Ll}\\p{Lt}&&[^\\x{560}-\\x{588}\\x{10C7}-\\x{10FF}\\x{1C80}-\\x{1C8F}\\x{2D00}-\\x{2D2D}"           \
  "\\x{A790}-\\x{A7FA}\\x{AB30}-\\x{AB68}\\x{10570}-\\x{105BC}\\x{16E40}-\\x{1DFFF}]]+"
#define ASIAN "[\\x{800}-\\x{9FA5}\\x{AC00}-\\x{D7FF}&&\\S]+"

static const named_split splits[] = {
    {"default", .patterns = {"[\\p{P}$+<=>^~|]+", GPT2, "\\p{N}+", "[0-9]{3}"}},
    {"gpt-2 phi-2 mpt olmo jais gigachat a.x-4.0 mellum trillion roberta-bpe granite-docling", .patterns = {GPT2}},
    {"smollm starcoder refact command-r codeshell exaone minerva-7b", .patterns = {"\\p{N}", GPT2}},
    {"falcon", .patterns = {"[\\p{P}$+<=>^~|`]+", GPT2, "[0-9]{3}"}},
    {"llama-bpe llama3 llama-v3 falcon3 pixtral midm-2.0", {GPT4("\\p{L}", "\\p{N}{1,3}")}, true, true},
    {"dbrx smaug-bpe", .patterns = {GPT4("\\p{L}", "\\p{N}{1,3}")}},
    {"qwen2 deepseek-r1-qwen stablelm2 megrez kormo", .patterns = {GPT4("\\p{L}", "\\p{N}")}},
    {"qwen35", .patterns = {GPT4("\\p{L}\\p{M}", "\\p{N}")}},
    {"tekken", {CASED("", "\\p{N}")}, true, true},
    {"gpt-4o llama4", .patterns = {CASED("(?:" ENDING ")?", "\\p{N}{1,3}")}},
    {"deepseek-coder", .patterns = {"[\\r\\n]", "\\s?\\p{L}+", "\\s?\\p{P}+", ASIAN, "\\p{N}"}},
    {"deepseek-llm",
     .patterns = {"[\\r\\n]", (OLD_CASED_WORD),
                  "\\s?[!-/:-~\\x{FF01}-\\x{FF0F}\\x{FF1A}-\\x{FF5E}\\x{2018}-\\x{201F}\\x{3001}\\x{3002}]+",
                  "(?<!\\s)\\s++\\z", ASIAN, "\\p{N}+"}},
    {"deepseek-v3",
     .patterns = {
         "\\p{N}{1,3}", "[\\x{4E00}-\\x{9FA5}\\x{3040}-\\x{30FF}]+",
         "[!-/:-@\\[-`{-~][A-Za-z]+|[^\\r\\n\\p{L}\\p{P}\\p{S}]?[\\p{L}\\p{M}]+| ?[\\p{P}\\p{S}]+[\\r\\n]*|" LINES}}};

const named_split *split_named(const char *name) {
  for (size_t i = 0; i < sizeof splits / sizeof *splits; i++)
    if (gguf_is_among(name, splits[i].names)) return &splits[i];
  return NULL;
}
