/* Kubernetes quantities, and the two resources that we size. An amount is millicores or bytes. */
#pragma once
#include "base/buf.h"

enum resource { RESOURCE_CPU, RESOURCE_MEMORY, RESOURCE_COUNT };
enum { MILLICORES = 1000 /* in a core */ };
#define RESOURCE_EACH(r) for (enum resource r = RESOURCE_CPU; (r) < RESOURCE_COUNT; (r)++)
/* "cpu" or "memory" */
const char *resource_name(enum resource resource);

/* An amount that is not set. Absent and zero stay distinct. */
#define AMOUNT_UNSET INT64_C(-1)

/* Read "250m", "1.5Gi" or "1e3" exactly, rounding up, as thousandths or as whole units. A value past int64 gives the
 * largest one, as in the API server. They return false on bad syntax and on text over 64 bytes. */
bool quantity_parse_milli(struct str text, int64_t *milli);
bool quantity_parse_whole(struct str text, int64_t *whole);
/* Refuses negative values too. */
bool amount_parse(enum resource resource, struct str text, int64_t *amount);

/* The API server's exact text: 2000 millicores is "2", and 262144000 bytes "250Mi". */
struct short_text amount_text(enum resource resource, int64_t amount);
/* Rounded up for people, and still a valid quantity: "1168m", "1403Mi", "12.5Gi". */
struct short_text amount_rounded_text(enum resource resource, int64_t amount);
