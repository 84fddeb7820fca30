/* Amounts of every resource by name, as in a node's allocatable or a pod's requests. Zero is an empty list. */
#pragma once
#include "base/arena.h"
#include "base/quantity.h"

struct json;

/* Decoded amounts stop here, so that the sum over a cluster's pods cannot overflow. */
#define RESOURCE_LIST_MAX (INT64_C(1) << 47)

struct named_amount {
    const char *name;
    int64_t amount;
};

struct resource_list {
    int64_t of[RESOURCE_COUNT];
    VEC(struct named_amount) others; /* ephemeral storage, huge pages, extended resources */
};

struct resource_list resource_list_decode(struct arena *arena, const struct json *object);
/* Returns false if the text is no quantity. */
bool resource_list_set(struct arena *arena, struct resource_list *list, const char *name, const char *quantity);
/* An absent resource is 0. */
int64_t resource_list_other(const struct resource_list *list, const char *name);
/* The amount of any resource, added as 0 if it is absent. The name is borrowed. */
int64_t *resource_list_at(struct arena *arena, struct resource_list *list, const char *name);
/* Adds `more`, multiplied by `times`. */
void resource_list_add(struct arena *arena, struct resource_list *sum, const struct resource_list *more, int64_t times);
/* Keeps the larger of each amount. */
void resource_list_raise(struct arena *arena, struct resource_list *list, const struct resource_list *least);

/* The scheduler's test of room: the first resource of which too little is left, or NULL if the pod fits. What a pod
 * does not request is never lacking, even on a node that is overcommitted. */
const char *resource_list_lacking(const struct resource_list *wanted, const struct resource_list *allocatable,
                                  const struct resource_list *taken);

bool resource_is_accelerator(const char *name);
