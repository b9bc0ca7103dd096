/* The plans of one device, by trace. Bounded: the least recently used go first. The caller holds the device's lock. */
#ifndef SINTER_PLAN_CACHE_H
#define SINTER_PLAN_CACHE_H

#include "plan/plan.h"

enum { PLAN_CACHE_MAX_PLANS = 1024, PLAN_CACHE_MAX_WORDS = 4 << 20 };

/* Zero-initialized, it is empty. */
typedef struct {
  plan *buckets[PLAN_CACHE_MAX_PLANS];
  plan *newest, *oldest;
  size_t count, words;
} plan_cache;

/* The plan with the trace's key, or NULL. Not retained. */
plan *plan_cache_find(plan_cache *cache, const trace *walked);
/* Retains the plan, in place of any with its key. A plan too large for the cache is left out. */
void plan_cache_add(plan_cache *cache, plan *built);
void plan_cache_clear(plan_cache *cache);

#endif
