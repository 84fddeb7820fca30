/* Tells, from the labels of containers' series and the pods that exist, whether a server holds other clusters too, and
 * which series are theirs. It makes no request. */
#pragma once
#include "base/map.h"
#include "objects/pod.h"
#include "settings/label_matchers.h"
#include "json/json.h"

/* It starts zeroed, but for `chosen`. */
struct cluster_census {
    label_matchers chosen; /* The user has settled these labels. */

    struct arena arena;
    struct map labels, claims;
    struct buf key;
    bool has_namesakes;    /* Some series have the name of a live pod, but not its uid or node. */
    int64_t newest;        /* The time of the latest sample. */
    const char *contested; /* A live pod beside which a namesake runs, or NULL. */
};

struct census_series {
    const struct json *labels;
    struct str pod_key;     /* NAMESPACE/NAME */
    const struct pod *live; /* The pod that has its name now, or NULL. */
    bool is_wanted;         /* It would count toward a workload. */
};

/* Takes each series of the history. */
void cluster_census_add(struct cluster_census *census, struct census_series series);
/* Whether there is anything to tell apart. If so, give it the recent series again, each with its last sample's time. */
bool cluster_census_is_mixed(const struct cluster_census *census);
void cluster_census_add_recent(struct cluster_census *census, struct census_series series, int64_t last_seen);

/* The texts live in the census. `label` is NULL if all series are ours. */
struct cluster_choice {
    const char *label;
    text_list ours, others;
};
/* Fails if there are several clusters and ours cannot be told. After a choice, take the census again without the
 * others: a further label may divide the rest. */
bool cluster_census_choose(struct cluster_census *census, struct cluster_choice *choice, struct error *err);
void cluster_census_release(struct cluster_census *census);
