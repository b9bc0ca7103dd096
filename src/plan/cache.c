#include "plan/cache.h"

static plan **bucket_of(plan_cache *cache, uint64_t hash) { return &cache->buckets[hash % PLAN_CACHE_MAX_PLANS]; }

static void unlink_by_age(plan_cache *cache, plan *entry) {
  *(entry->newer ? &entry->newer->older : &cache->newest) = entry->older;
  *(entry->older ? &entry->older->newer : &cache->oldest) = entry->newer;
}

static void link_as_newest(plan_cache *cache, plan *entry) {
  entry->newer = NULL;
  entry->older = cache->newest;
  *(cache->newest ? &cache->newest->newer : &cache->oldest) = entry;
  cache->newest = entry;
}

static void evict(plan_cache *cache, plan *entry) {
  plan **link = bucket_of(cache, entry->hash);
  while (*link != entry) link = &(*link)->next_in_bucket;
  *link = entry->next_in_bucket;
  unlink_by_age(cache, entry);
  cache->count--;
  cache->words -= entry->key_size;
  shared_release(&entry->owner);
}

plan *plan_cache_find(plan_cache *cache, const trace *walked) {
  plan *entry = *bucket_of(cache, walked->hash);
  while (entry && !plan_has_key(entry, walked)) entry = entry->next_in_bucket;
  if (entry && entry != cache->newest) {
    unlink_by_age(cache, entry);
    link_as_newest(cache, entry);
  }
  return entry;
}

void plan_cache_add(plan_cache *cache, plan *built) {
  if (built->key_size > PLAN_CACHE_MAX_WORDS / 2) return;
  trace key = {.words = {built->key, built->key_size, built->key_size}, .hash = built->hash};
  plan *same = plan_cache_find(cache, &key);
  if (same) evict(cache, same);
  while (cache->count == PLAN_CACHE_MAX_PLANS || cache->words + built->key_size > PLAN_CACHE_MAX_WORDS)
    evict(cache, cache->oldest);
  shared_retain(&built->owner);
  plan **bucket = bucket_of(cache, built->hash);
  built->next_in_bucket = *bucket;
  *bucket = built;
  link_as_newest(cache, built);
  cache->count++;
  cache->words += built->key_size;
}

void plan_cache_clear(plan_cache *cache) {
  while (cache->oldest) evict(cache, cache->oldest);
}
