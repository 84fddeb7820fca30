#include "usage/prometheus_clusters.h"

/* A series whose last sample is no older than the newest by this much still runs. */
#define STILL_RUNNING (150 * TIME_SECOND)
/* The series of a pod that was replaced under its name has ended by this long after. */
#define HANDOVER (10 * TIME_MINUTE)
#define NEXT_STEP "choose one with --prometheus-selector"

/* How well a series fits the live pod of its name. */
enum fit { FIT_NONE, FIT_NAME, FIT_NODE, FIT_UID };

struct label_value {
    const char *text;
    bool has_strangers; /* A pod that would count still runs under this value, but is not among ours. */
    bool is_wanted;
    bool is_proven; /* A live pod is found under this value alone, or by its uid. */
    bool is_shared; /* A live pod's name is found under this value and another. */
};

struct census_label {
    const char *name;
    struct map values;
    struct map strangers; /* struct pod_claim, by the pod's key */
};

/* The values of one label under which one pod's name is found. */
struct pod_claim {
    struct label_value *value;
    enum fit fit;      /* for a live pod */
    int64_t last_seen; /* for a stranger */
    struct pod_claim *next;
};

static bool has_any(const char *name, const char *parts) {
    for (struct str rest = str_of(parts), part; str_next(&rest, ',', &part);)
        if (memmem(name, strlen(name), part.ptr, part.len)) return true;
    return false;
}

static bool names_cluster(const char *label) { return strcasestr(label, "cluster") != NULL; }

/* These differ between the pods of one cluster. */
static bool names_pod_or_node(const char *label) {
    return list_contains("__name__,id,uid,name,image,cpu,namespace,pod,container", label) ||
           (!names_cluster(label) && has_any(label, "pod_,container_,namespace_,node,instance,host,zone,pool,_io_,"
                                                    "karpenter,amazonaws,google_com,azure_com,version,revision"));
}

/* Under two values of these, one pod is most likely scraped twice. */
static bool names_scraper(const char *label) {
    return !names_cluster(label) && (list_contains("job,service,endpoint,metrics_path,source,ha", label) ||
                                     has_any(label, "replica,prometheus,scrape,shard,agent,collector,receive"));
}

/* A cgroup's path has "pod" and the uid, with underscores for its hyphens under systemd. */
static struct short_text uid_in(const struct json *labels) {
    enum { UID_LEN = 36 };
    for (const char *at = json_text(labels, "id"); (at = strstr(at, "pod")); at++) {
        if (strspn(at + strlen("pod"), DIGITS "abcdef-_") != UID_LEN) continue;
        struct short_text uid = short_printf("%.*s", UID_LEN, at + strlen("pod"));
        for (char *mark = uid.text; (mark = strchr(mark, '_'));) *mark = '-';
        return uid;
    }
    return short_printf("%s", text_or(json_text(labels, "uid"), json_text(labels, "pod_uid")));
}

static enum fit fit_of(struct census_series series) {
    if (!series.live) return FIT_NONE;
    struct short_text uid = uid_in(series.labels);
    if (*uid.text) return text_equal(uid.text, series.live->meta.uid) ? FIT_UID : FIT_NONE;
    const char *ours = series.live->node, *node = json_text(series.labels, "node");
    if (!*ours) return FIT_NAME;
    if (*node) return text_equal(node, ours) ? FIT_NODE : FIT_NONE;
    /* These are often the node's name, but need not be. */
    bool is_on_node = text_equal(json_text(series.labels, "instance"), ours) ||
                      text_equal(json_text(series.labels, "kubernetes_io_hostname"), ours);
    return is_on_node ? FIT_NODE : FIT_NAME;
}

static struct label_value *value_of(struct cluster_census *census, struct census_label *label, const char *text) {
    struct label_value *value = map_get(&label->values, text);
    if (value) return value;
    value = ARENA_NEW(&census->arena, struct label_value);
    value->text = arena_text(&census->arena, text);
    map_put(&label->values, value->text, value);
    return value;
}

static struct pod_claim *claim_of(struct cluster_census *census, struct map *claims, struct str key,
                                  struct label_value *value) {
    struct pod_claim *first = map_find(claims, key), *claim = first;
    while (claim && claim->value != value) claim = claim->next;
    if (claim) return claim;
    claim = ARENA_NEW(&census->arena, struct pod_claim);
    *claim = (struct pod_claim){.value = value, .next = first};
    map_put(claims, arena_str(&census->arena, key), claim);
    return claim;
}

static void add_claim(struct cluster_census *census, const char *label, const struct pod *pod,
                      struct label_value *value, enum fit fit) {
    buf_truncate(&census->key, 0);
    buf_printf(&census->key, "%s %s", label, pod->meta.key);
    struct pod_claim *claim = claim_of(census, &census->claims, buf_str(&census->key), value);
    claim->fit = MAX(claim->fit, fit);
}

static bool is_chosen(const struct cluster_census *census, const char *label) {
    VEC_EACH (matcher, &census->chosen)
        if (text_equal(matcher->label, label)) return true;
    return false;
}

/* A series that lacks a label has it with the value "". A label that appears late was lacking in all before, which the
 * label "" remembers. */
static void add_label(struct cluster_census *census, const char *name) {
    const struct census_label *all = map_get(&census->labels, "");
    struct census_label *label = ARENA_NEW(&census->arena, struct census_label);
    label->name = arena_text(&census->arena, name);
    map_put(&census->labels, label->name, label);
    if (!all || !all->values.len) return;
    struct label_value *lacking = value_of(census, label, "");
    lacking->is_wanted = ((const struct label_value *)map_get(&all->values, ""))->is_wanted;
    VEC(struct map_entry) earlier = {0};
    MAP_EACH (entry, &census->claims)
        if (*entry->key == ' ') *VEC_PUSH(&census->arena, &earlier) = *entry;
    VEC_EACH (entry, &earlier) {
        struct pod_claim *claim = ARENA_NEW(&census->arena, struct pod_claim);
        *claim = (struct pod_claim){.value = lacking, .fit = ((const struct pod_claim *)entry->value)->fit};
        map_put(&census->claims, arena_printf(&census->arena, "%s%s", name, entry->key), claim);
    }
}

static const char *label_text(const struct json *labels, const char *name) {
    return json_text(json_get(labels, name), "");
}

void cluster_census_add(struct cluster_census *census, struct census_series series) {
    enum fit fit = fit_of(series);
    if (!series.is_wanted && !fit) return;
    if (!census->labels.len) add_label(census, "");
    JSON_EACH (each, series.labels)
        if (!map_get(&census->labels, each->key) && !names_pod_or_node(each->key) && !is_chosen(census, each->key))
            add_label(census, each->key);
    census->has_namesakes |= series.is_wanted && series.live && !fit;
    MAP_EACH (entry, &census->labels) {
        struct label_value *value = value_of(census, entry->value, label_text(series.labels, entry->key));
        value->is_wanted |= series.is_wanted;
        if (fit) add_claim(census, entry->key, series.live, value, fit);
    }
}

bool cluster_census_is_mixed(const struct cluster_census *census) {
    MAP_EACH (entry, &census->labels)
        if (((const struct census_label *)entry->value)->values.len > 1) return true;
    return census->has_namesakes;
}

static bool is_found(struct cluster_census *census, const struct pod *pod) {
    return map_get(&census->claims, arena_printf(&census->arena, " %s", pod->meta.key)) != NULL;
}

void cluster_census_add_recent(struct cluster_census *census, struct census_series series, int64_t last_seen) {
    census->newest = MAX(census->newest, last_seen);
    if (!series.is_wanted || fit_of(series)) return;
    if (series.live && last_seen > series.live->meta.created + HANDOVER && is_found(census, series.live))
        census->contested = series.live->meta.key;
    MAP_EACH (entry, &census->labels) {
        struct census_label *label = entry->value;
        struct label_value *value = value_of(census, label, label_text(series.labels, label->name));
        struct pod_claim *claim = claim_of(census, &label->strangers, series.pod_key, value);
        claim->last_seen = MAX(claim->last_seen, last_seen);
    }
}

static void weigh_claims(const struct pod_claim *claims) {
    for (const struct pod_claim *claim = claims; claim; claim = claim->next) {
        bool is_best = true;
        for (const struct pod_claim *other = claims; other; other = other->next)
            is_best &= other == claim || other->fit < claim->fit;
        claim->value->is_proven |= is_best || claim->fit == FIT_UID;
        claim->value->is_shared |= claims->next != NULL;
    }
}

static bool still_runs(const struct cluster_census *census, const struct pod_claim *claim) {
    return claim->last_seen >= census->newest - STILL_RUNNING;
}

/* A pod that two scrapers report does not set them apart, unless a third is known to be ours and lacks it. */
static void weigh_strangers(const struct cluster_census *census, const struct census_label *label) {
    bool has_proven = false;
    MAP_EACH (entry, &label->values) has_proven |= ((const struct label_value *)entry->value)->is_proven;
    MAP_EACH (entry, &label->strangers) {
        size_t reports = 0;
        bool may_be_ours = !has_proven;
        for (const struct pod_claim *claim = entry->value; claim; claim = claim->next) {
            reports += still_runs(census, claim);
            may_be_ours |= still_runs(census, claim) && claim->value->is_proven;
        }
        if (names_scraper(label->name) && reports > 1 && may_be_ours) continue;
        for (const struct pod_claim *claim = entry->value; claim; claim = claim->next)
            claim->value->has_strangers |= still_runs(census, claim);
    }
}

/* Past pods alone condemn a value only under a label that says "cluster": another may name a pool that they ran in. */
static bool is_suspect(const char *label, const struct label_value *value) {
    if (value->is_proven) return false;
    if (names_scraper(label)) return value->has_strangers && !value->is_shared;
    return value->has_strangers || (*value->text && (value->is_shared || names_cluster(label)));
}

static int compare_texts(const void *left, const void *right) {
    return strcmp(*(const char *const *)left, *(const char *const *)right);
}

/* With no value of ours, it lists two or more suspects, or none. */
static struct cluster_choice divide(struct cluster_census *census, const struct census_label *label) {
    struct cluster_choice choice = {0};
    bool matters = false;
    MAP_EACH (entry, &label->values) {
        const struct label_value *value = entry->value;
        if (is_suspect(label->name, value)) {
            *VEC_PUSH(&census->arena, &choice.others) = value->text;
            matters |= value->is_wanted;
        } else if (value->is_proven || (value->is_shared && names_scraper(label->name))) {
            *VEC_PUSH(&census->arena, &choice.ours) = value->text;
        }
    }
    VEC_SORT(&choice.ours, compare_texts);
    VEC_SORT(&choice.others, compare_texts);
    if (matters && (choice.ours.len || choice.others.len > 1)) choice.label = label->name;
    return choice;
}

static bool is_better(const struct cluster_choice *a, const struct cluster_choice *b) {
    if (!a->label || !b->label) return a->label != NULL;
    if (!a->ours.len != !b->ours.len) return a->ours.len > 0;
    if (names_cluster(a->label) != names_cluster(b->label)) return names_cluster(a->label);
    return strcmp(a->label, b->label) < 0;
}

bool cluster_census_choose(struct cluster_census *census, struct cluster_choice *choice, struct error *err) {
    *choice = (struct cluster_choice){0};
    MAP_EACH (entry, &census->claims) weigh_claims(entry->value);
    MAP_EACH (entry, &census->labels) {
        weigh_strangers(census, entry->value);
        struct cluster_choice each = divide(census, entry->value);
        if (is_better(&each, choice)) *choice = each;
    }
    if (choice->label && !choice->ours.len)
        return error_set(err, ERROR_FAILED,
                         "it holds several clusters, and the live pods do not tell which is this one; " NEXT_STEP
                         ", as in '%s=\"%s\"' (the values of %s are %s)",
                         choice->label, choice->others.items[0], choice->label,
                         text_list_join(&census->arena, &choice->others, ", "));
    return choice->label || !census->contested || census->chosen.len ||
           error_set(err, ERROR_FAILED,
                     "it holds several clusters with a pod %s, and no label tells them apart; " NEXT_STEP,
                     census->contested);
}

void cluster_census_release(struct cluster_census *census) {
    MAP_EACH (entry, &census->labels) {
        struct census_label *label = entry->value;
        map_release(&label->values);
        map_release(&label->strangers);
    }
    map_release(&census->labels);
    map_release(&census->claims);
    buf_release(&census->key);
    arena_release(&census->arena);
}
