#include "nodes/rivals.h"

#include "base/timestamp.h"
#include "nodes/decode.h"
#include "objects/lease.h"

#define STATUS_LIFE TIME_MINUTE
enum { LEASE_SLACK = 2 /* a restart or a change of leader leaves a gap */ };

/* As Go prints it: 2026-01-02 03:04:05.678 +0000 UTC */
static int64_t go_time(struct arena *arena, const char *text) {
    struct str date, time, offset, rest = str_of(text);
    int64_t moment = 0;
    if (str_next(&rest, ' ', &date) && str_next(&rest, ' ', &time) && str_next(&rest, ' ', &offset))
        text = arena_printf(arena, "%.*sT%.*s%.*s", STR_ARG(date), STR_ARG(time), STR_ARG(offset));
    return timestamp_parse(str_of(text), &moment) ? moment : 0;
}

bool rival_decode(struct arena *arena, const struct json *object, void *record, UNUSED void *context) {
    struct rival_record *rival = record;
    bool is_status = text_equal(rival->meta.name, UPSTREAM_STATUS);
    rival->description = arena_printf(
        arena, "%s (%s %s)", text_equal(rival->meta.name, KARPENTER_LEASE) ? "Karpenter" : "Cluster Autoscaler",
        is_status ? "ConfigMap" : "Lease", rival->meta.key);
    struct lease lease = {0};
    lease_decode(arena, object, &lease, NULL);
    if (is_status)
        rival->active_until =
            go_time(arena, annotation_of(object, CLUSTER_AUTOSCALER_PREFIX "last-updated")) + STATUS_LIFE;
    else if (*lease.holder)
        rival->active_until = lease.renewed + LEASE_SLACK * lease.duration;
    return true;
}
