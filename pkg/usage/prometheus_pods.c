#include "usage/prometheus_pods.h"

#include <math.h>

#include "usage/prometheus_clusters.h"
#include "usage/prometheus_queries.h"

#define ALPHANUMERIC DIGITS LOWER_CASE
enum { MAX_CLUSTER_LABELS = 8 };

struct past_listing {
    struct history_scan *scan;
    enum history_listing what;
    struct cluster_census census;
};

/* A listing that is too large is halved by namespaces, by the last and the first character of pods' names, and by time.
 */
struct listing_part {
    const char *const *namespaces;
    size_t count;
    struct str beginnings, endings;
    int64_t start, end;
};

static struct past_pod *find_or_add_pod(struct history_scan *scan, const char *namespace, const char *name) {
    struct str key = scan_pod_key(scan, namespace, name);
    struct past_pod *pod = map_find(&scan->by_name, key);
    if (pod || !scan->reader->wants(scan->reader->context, namespace, name)) return pod;
    pod = ARENA_NEW(&scan->arena, struct past_pod);
    *pod = (struct past_pod){.namespace = arena_text(&scan->arena, namespace), .name = arena_text(&scan->arena, name)};
    map_put(&scan->by_name, arena_str(&scan->arena, key), pod);
    *VEC_PUSH(&scan->arena, &scan->pods) = pod;
    return pod;
}

static bool note_container(void *context, const struct prometheus_series *found, UNUSED struct error *err) {
    struct past_listing *listing = context;
    struct history_reader *reader = listing->scan->reader;
    const char *namespace = json_text(found->labels, reader->settings->container_namespace_label);
    const char *name = json_text(found->labels, reader->settings->container_pod_label);
    struct past_pod *pod = find_or_add_pod(listing->scan, namespace, name);
    struct census_series series = {.labels = found->labels,
                                   .pod_key = scan_pod_key(listing->scan, namespace, name),
                                   .live = snapshot_find(reader->live_pods, namespace, name),
                                   .is_wanted = pod != NULL};
    if (listing->what == LIST_CONTAINERS) {
        reader->has_containers = true;
        if (pod) pod->series++;
        cluster_census_add(&listing->census, series);
    } else if (found->count && fabs(found->points->value) < (double)(INT64_MAX / TIME_DAY)) {
        cluster_census_add_recent(&listing->census, series, (int64_t)found->points->value * TIME_SECOND);
    }
    return true;
}

/* A pod may be killed before cAdvisor has reported it. */
static bool note_kill(void *context, const struct prometheus_series *found, UNUSED struct error *err) {
    struct past_listing *listing = context;
    struct past_pod *pod =
        find_or_add_pod(listing->scan, json_text(found->labels, "namespace"), json_text(found->labels, "pod"));
    if (pod) pod->was_killed = true;
    return true;
}

static const char *listing_text(struct arena *arena, const struct past_listing *listing, struct listing_part part) {
    struct buf namespaces = {0};
    for (size_t i = 0; i < part.count; i++) {
        buf_separate(&namespaces, "|");
        promql_add_literal_pattern(&namespaces, str_of(part.namespaces[i]));
    }
    bool is_any_pod = str_is(part.endings, ALPHANUMERIC);
    struct history_scope scope = {
        .settings = listing->scan->reader->settings,
        .matchers = buf_text(&listing->scan->matchers),
        .namespaces = arena_take(arena, &namespaces),
        .pods = is_any_pod ? ".+"
                           : arena_printf(arena, "[%.*s](.*[%.*s])?", STR_ARG(part.beginnings), STR_ARG(part.endings))};
    return history_listing_query(arena, listing->what, &scope);
}

static bool ask_part(struct past_listing *listing, struct listing_part part, struct error *err) {
    struct arena arena = {0};
    bool is_instant = listing->what == LIST_LAST_SEEN;
    struct prometheus_query query = {.text = listing_text(&arena, listing, part),
                                     .start = is_instant ? 0 : part.start,
                                     .end = part.end,
                                     .visit = listing->what <= LIST_LAST_SEEN ? note_container : note_kill,
                                     .context = listing};
    bool ok = part.count > 1 && !scan_fits_request(query.text)
                  ? error_set(err, ERROR_INVALID, "the query is too long")
                  : scan_ask(listing->scan, is_instant ? prometheus_query : prometheus_find_series, &query, err);
    arena_release(&arena);
    return ok;
}

static void halve(struct str *first, struct str *second) {
    first->len /= 2;
    *second = (struct str){.ptr = second->ptr + first->len, .len = second->len - first->len};
}

static void list_part(struct past_listing *listing, struct listing_part part) {
    struct history_scan *scan = listing->scan;
    struct error err;
    if (scan->is_abandoned || (part.count == 1 && scan_has_given_up(scan, *part.namespaces)) ||
        ask_part(listing, part, &err))
        return;
    enum prometheus_remedy remedy = scan_remedy(scan, &err);
    bool can_shorten = listing->what != LIST_LAST_SEEN && part.end - part.start > TIME_HOUR;
    bool shortens = can_shorten && remedy == REMEDY_SHORTER_RANGE;
    struct listing_part first = part, second = part;
    if (!shortens && part.count > 1 && err.kind != ERROR_STOPPED) {
        first.count = part.count / 2;
        second.namespaces += first.count;
        second.count -= first.count;
    } else if (remedy == REMEDY_FEWER_SERIES && part.endings.len > 1) {
        halve(&first.endings, &second.endings);
    } else if (remedy == REMEDY_FEWER_SERIES && part.beginnings.len > 1) {
        halve(&first.beginnings, &second.beginnings);
    } else if (remedy && can_shorten) {
        first.end = second.start = part.start + (part.end - part.start) / 2;
    } else {
        scan_give_up(scan, *part.namespaces, &err);
        return;
    }
    list_part(listing, first);
    list_part(listing, second);
}

static void list_all(struct past_listing *listing, enum history_listing what) {
    const struct history_reader *reader = listing->scan->reader;
    listing->what = what;
    list_part(listing, (struct listing_part){.namespaces = reader->namespaces.items,
                                             .count = reader->namespaces.len,
                                             .beginnings = str_of(ALPHANUMERIC),
                                             .endings = str_of(ALPHANUMERIC),
                                             .start = MAX(reader->now - reader->settings->history_length, TIME_SECOND),
                                             .end = reader->now});
}

static const char *any_of(struct arena *arena, const text_list *values) {
    struct buf pattern = {0};
    VEC_EACH (value, values) {
        if (value != values->items) buf_add_char(&pattern, '|');
        promql_add_literal_pattern(&pattern, str_of(*value));
    }
    return arena_take(arena, &pattern);
}

/* The others are left out, instead of ours chosen, as kube-state-metrics' series may lack the label. */
static void keep_to(struct history_scan *scan, const struct cluster_choice *choice) {
    history_add_matcher(&scan->matchers, choice->label, "!~", any_of(&scan->arena, &choice->others));
    bool is_one = choice->ours.len == 1;
    history_add_matcher(&scan->reader->cluster, choice->label, is_one ? "=" : "=~",
                        is_one ? choice->ours.items[0] : any_of(&scan->arena, &choice->ours));
    map_release(&scan->by_name);
    scan->pods.len = 0;
}

bool scan_list_pods(struct history_scan *scan, struct error *err) {
    label_matchers chosen = {0};
    if (!label_matchers_parse(&scan->arena, scan->reader->settings->prometheus_selector, &chosen, err)) return false;
    VEC_EACH (each, &chosen) history_add_matcher(&scan->matchers, each->label, each->relation, each->value);
    struct past_listing listing = {.scan = scan};
    struct cluster_choice choice;
    int rounds = 0;
    do {
        listing.census = (struct cluster_census){.chosen = chosen};
        list_all(&listing, LIST_CONTAINERS);
        if (cluster_census_is_mixed(&listing.census)) list_all(&listing, LIST_LAST_SEEN);
        bool ok = cluster_census_choose(&listing.census, &choice, err) &&
                  (++rounds <= MAX_CLUSTER_LABELS ||
                   error_set(err, ERROR_FAILED, "it holds several clusters; choose one with --prometheus-selector"));
        if (ok && choice.label) keep_to(scan, &choice);
        cluster_census_release(&listing.census);
        if (!ok) return error_wrap(err, "Prometheus at %s", prometheus_address(scan->prometheus));
    } while (choice.label);
    if (!scan->reader->has_containers) return true;
    list_all(&listing, LIST_KILLED_AND_RESTARTED);
    list_all(&listing, LIST_KILLED);
    return true;
}
