/* From the flags that name loads, each of which may be repeated, to fields of spec.load. */
#include "base/log.h"
#include "cli/scale/session.h"
#include "json/merge.h"
#include "json/writer.h"

enum { MAX_SOURCES = POLICY_MAX_LOADS - RESOURCE_COUNT };

/* NULL is a flag that was left out. */
struct load_flags {
    const char *query, *scrape, *metric, *rate, *target;
};

struct load_list {
    struct load_flags items[MAX_SOURCES];
    size_t len, targets, metrics;
};

static bool gather_sources(const struct invocation *call, struct load_list *loads, struct error *err) {
    VEC_EACH (flag, &call->given) {
        if (!list_contains("query,scrape", flag->name)) continue;
        if (loads->len == MAX_SOURCES)
            return error_set(err, ERROR_USAGE, "a policy takes at most %d of --query and --scrape", MAX_SOURCES);
        struct load_flags *load = &loads->items[loads->len++];
        *(text_equal(flag->name, "query") ? &load->query : &load->scrape) = flag->value;
    }
    return true;
}

/* The load of the nth --scrape, or NULL. With no source on the line, it is the one that the policy has. */
static struct load_flags *nth_scraped(struct load_list *loads, size_t index) {
    VEC_EACH (load, loads)
        if (load->scrape && index-- == 0) return load;
    return loads->len == 0 && index == 0 ? loads->items : NULL;
}

/* Targets and metrics pair with their sources in order. --rate belongs to the scrape that it follows. */
static bool gather(const struct invocation *call, struct load_list *loads, struct error *err) {
    if (!gather_sources(call, loads, err)) return false;
    size_t scrapes = 0;
    VEC_EACH (flag, &call->given) {
        scrapes += text_equal(flag->name, "scrape");
        if (text_equal(flag->name, "target") && loads->targets++ < MAX_SOURCES)
            loads->items[loads->targets - 1].target = flag->value;
        if (!list_contains("metric,rate", flag->name)) continue;
        bool is_metric = text_equal(flag->name, "metric");
        struct load_flags *load = nth_scraped(loads, is_metric ? loads->metrics++ : MAX(scrapes, 1U) - 1);
        if (!load || (!is_metric && load->rate && !text_equal(load->rate, flag->value)))
            return error_set(err, ERROR_USAGE, "each --%s needs a --scrape of its own; it does not go with --query",
                             flag->name);
        *(is_metric ? &load->metric : &load->rate) = flag->value;
    }
    if ((loads->len > 1 || loads->targets > 1) && loads->targets != loads->len)
        return error_set(err, ERROR_USAGE,
                         "each --query or --scrape needs a --target of its own, but they are given %zu and %zu times",
                         loads->len, loads->targets);
    return loads->len < 2 || loads->metrics == scrapes ||
           error_set(err, ERROR_USAGE, "each --scrape needs a --metric of its own");
}

static bool write_scrape(struct buf *out, const struct load_flags *load, bool replaces, struct error *err) {
    json_write(out, "'query':null,'scrape':{");
    if (load->scrape) {
        if (load->scrape[strcspn(load->scrape, ":./")] != '/' && strpbrk(load->scrape, ":."))
            return error_set(err, ERROR_USAGE,
                             "--scrape takes PORT[/PATH] of the target's own pods, such as 9090/metrics");
        struct str port, path;
        int64_t number = 0;
        bool has_path = str_cut(str_of(load->scrape), '/', &port, &path);
        if (str_to_int(port, &number))
            json_write(out, "'port':%ld", number);
        else
            json_write(out, "'port':%.*s", STR_ARG(port));
        json_write(out, "'path':%s", has_path ? path.ptr - 1 : NULL);
    }
    if (load->metric || replaces) json_write(out, "'metric':%s", text_or(load->metric, NULL));
    bool is_rate = false;
    if (load->rate) str_to_bool(str_of(load->rate), &is_rate);
    if (load->rate || replaces) json_write(out, is_rate ? "'rate':true" : "'rate':null");
    json_write(out, "}");
    return true;
}

/* Writes the members of a merge patch. */
static bool write_load(struct buf *out, const struct load_flags *load, bool replaces, struct error *err) {
    double target = 0;
    if (load->target && (!str_to_double(str_of(load->target), &target) || target < SMALLEST_TARGET))
        return error_set(err, ERROR_USAGE, "--target is the load that one pod can carry, and must be at least %g",
                         SMALLEST_TARGET);
    if (load->target) json_write(out, "'target':%g", target);
    if (load->query) json_write(out, "'scrape':null,'query':%s", load->query);
    return !(load->scrape || load->metric || load->rate) || write_scrape(out, load, replaces, err);
}

/* A merge patch takes a list as it stands, so each element is merged by itself to be rid of its nulls. */
static bool write_additional(struct buf *out, struct arena *arena, const struct load_list *loads, struct error *err) {
    json_write(out, loads->len > 1 ? "'additional':[" : "'additional':null");
    for (size_t i = 1; i < loads->len; i++) {
        struct buf patch = {0};
        json_write(&patch, "{");
        bool ok = write_load(&patch, &loads->items[i], true, err);
        json_write(&patch, "}");
        const char *text = arena_take(arena, &patch);
        if (!ok) return false;
        json_write(out, "%p", (const void *)json_merge(arena, NULL, text));
    }
    if (loads->len > 1) json_write(out, "]");
    return true;
}

bool scale_write_loads(struct buf *out, struct invocation *call, const struct json *spec, struct error *err) {
    struct load_list loads = {0};
    if (!gather(call, &loads, err)) return false;
    if (!loads.len && !loads.targets && !loads.metrics && !loads.items[0].rate) return true;
    size_t stored = json_count(json_at(spec, "load.additional")) + 1;
    if (stored > 1 && (!loads.len || !loads.targets))
        return error_set(err, ERROR_USAGE,
                         "the policy has %zu loads; give all that it should keep, each with its --target", stored);
    if (stored > 1 && loads.len < stored)
        log_warning("the %zu loads of the policy give way to the %zu on the command line", stored, loads.len);
    return write_load(out, loads.items, stored > 1 || loads.len > 1, err) &&
           write_additional(out, &call->arena, &loads, err);
}
