#include "objects/resource_list.h"

#include "json/json.h"

struct resource_list resource_list_decode(struct arena *arena, const struct json *object) {
    struct resource_list list = {0};
    JSON_EACH (entry, object) resource_list_set(arena, &list, entry->key, entry->text);
    return list;
}

bool resource_list_set(struct arena *arena, struct resource_list *list, const char *name, const char *quantity) {
    int64_t amount;
    bool is_cpu = text_equal(name, resource_name(RESOURCE_CPU));
    if (!(is_cpu ? quantity_parse_milli : quantity_parse_whole)(str_of(quantity), &amount) || amount < 0) return false;
    bool is_common = is_cpu || text_equal(name, resource_name(RESOURCE_MEMORY));
    *resource_list_at(arena, list, is_common ? name : arena_text(arena, name)) = MIN(amount, RESOURCE_LIST_MAX);
    return true;
}

int64_t resource_list_other(const struct resource_list *list, const char *name) {
    VEC_EACH (other, &list->others)
        if (text_equal(other->name, name)) return other->amount;
    return 0;
}

int64_t *resource_list_at(struct arena *arena, struct resource_list *list, const char *name) {
    RESOURCE_EACH (r)
        if (text_equal(name, resource_name(r))) return &list->of[r];
    VEC_EACH (other, &list->others)
        if (text_equal(other->name, name)) return &other->amount;
    struct named_amount *added = VEC_PUSH(arena, &list->others);
    added->name = name;
    return &added->amount;
}

void resource_list_add(struct arena *arena, struct resource_list *sum, const struct resource_list *more,
                       int64_t times) {
    RESOURCE_EACH (r) sum->of[r] += more->of[r] * times;
    VEC_EACH (other, &more->others) *resource_list_at(arena, sum, other->name) += other->amount * times;
}

void resource_list_raise(struct arena *arena, struct resource_list *list, const struct resource_list *least) {
    RESOURCE_EACH (r) list->of[r] = MAX(list->of[r], least->of[r]);
    VEC_EACH (other, &least->others) {
        int64_t *amount = resource_list_at(arena, list, other->name);
        *amount = MAX(*amount, other->amount);
    }
}

const char *resource_list_lacking(const struct resource_list *wanted, const struct resource_list *allocatable,
                                  const struct resource_list *taken) {
    RESOURCE_EACH (r)
        if (wanted->of[r] && wanted->of[r] > allocatable->of[r] - taken->of[r]) return resource_name(r);
    VEC_EACH (other, &wanted->others) {
        int64_t left = resource_list_other(allocatable, other->name) - resource_list_other(taken, other->name);
        if (other->amount && other->amount > left) return other->name;
    }
    return NULL;
}

bool resource_is_accelerator(const char *name) { return strchr(name, '/') && strstr(name, "gpu"); }
