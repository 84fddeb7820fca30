#include "objects/limit_range.h"

#include "kube/cache.h"

static int64_t stricter_ceiling(int64_t a, int64_t b) { return a && b ? MIN(a, b) : MAX(a, b); }

void size_range_combine(struct size_range *into, const struct size_range *other) {
    into->min = MAX(into->min, other->min);
    into->max = stricter_ceiling(into->max, other->max);
    into->ratio = stricter_ceiling(into->ratio, other->ratio);
    if (!into->default_request) into->default_request = other->default_request;
    if (!into->default_limit) into->default_limit = other->default_limit;
}

static int64_t amount_or_zero(const struct json *item, const char *member, enum resource r) {
    return MAX(json_amount(json_get(item, member), r), 0);
}

static bool decode_range(UNUSED struct arena *arena, const struct json *object, void *record, UNUSED void *context) {
    struct limit_range *limits = record;
    JSON_EACH (item, json_at(object, "spec.limits")) {
        const char *type = json_text(item, "type");
        for (enum resource r = RESOURCE_CPU; r < RESOURCE_COUNT && list_contains("Container,Pod", type); r++) {
            struct size_range range = {.min = amount_or_zero(item, "min", r),
                                       .max = amount_or_zero(item, "max", r),
                                       .default_request = amount_or_zero(item, "defaultRequest", r),
                                       .default_limit = amount_or_zero(item, "default", r)};
            quantity_parse_milli(str_of(json_text(json_get(item, "maxLimitRequestRatio"), resource_name(r))),
                                 &range.ratio);
            size_range_combine(text_equal(type, "Pod") ? &limits->pod[r] : &limits->container[r], &range);
        }
    }
    return true;
}

struct cache_source limit_range_source(const char *namespace) {
    static const struct kube_resource resource = {.api_version = "v1", .plural = "limitranges", .kind = "LimitRange"};
    return (struct cache_source){.query = {.resource = &resource, .namespace = namespace},
                                 .record_size = sizeof(struct limit_range),
                                 .decode = decode_range};
}
