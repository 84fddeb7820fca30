/* Objects and settings written in place. They live in one arena, which `fixtures_release` frees. */
#pragma once
#include "expect.h"

#include "kube/cache.h"
#include "settings/settings.h"
#include "json/json.h"

extern struct arena fixtures;
/* A cmocka teardown. */
int fixtures_release(void **state);

/* JSON in which ' stands for ". */
const struct json *fixture_json(const char *text);
void *fixture_record(size_t size, record_decoder *decode, void *context, const char *text);
/* From "a=1 b=2". */
assignments fixture_assignments(const char *text);
const struct settings *fixture_settings(const char *flags);
