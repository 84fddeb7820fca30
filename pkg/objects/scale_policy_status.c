#include "objects/scale_policy_status.h"

#include "base/timestamp.h"
#include "json/writer.h"

void replica_changes_add(struct replica_changes *changes, struct replica_change change) {
    memmove(changes->items + 1, changes->items, sizeof change * (KEPT_CHANGES - 1));
    changes->items[0] = change;
    changes->len = MIN(changes->len + 1, (size_t)KEPT_CHANGES);
}

void restores_add(struct restores *restores, int64_t time) {
    if (restores->len == KEPT_RESTORES) memmove(restores->items, restores->items + 1, sizeof time * --restores->len);
    restores->items[restores->len++] = time;
}

static void decode_loads(struct arena *arena, const struct json *object, struct decision_status *decision) {
    JSON_EACH (load, json_get(object, "loads")) {
        if (json_bool(load, "decides")) decision->deciding = decision->loads.len;
        *VEC_PUSH(arena, &decision->loads) = (struct load_status){.load_time = json_time(load, "loadTime"),
                                                                  .load = json_double(load, "load", 0),
                                                                  .stable = json_double(load, "stableAverage", 0),
                                                                  .goal = json_double(load, "loadPerPod", 0),
                                                                  .failure = json_copy(arena, load, "failure")};
    }
}

void policy_status_decode(struct arena *arena, const struct json *object, struct policy_status *status) {
    const struct json *decision = json_get(object, "decision"), *wake = json_get(object, "wake");
    *status = (struct policy_status){.observed_generation = json_int(object, "observedGeneration", 0),
                                     .mode = json_copy(arena, object, "mode"),
                                     .replicas = json_int(object, "replicas", REPLICAS_UNKNOWN),
                                     .ready = json_int(object, "readyReplicas", REPLICAS_UNKNOWN),
                                     .desired = json_int(object, "desiredReplicas", REPLICAS_UNKNOWN),
                                     .conditions = conditions_decode(arena, json_get(object, "conditions")),
                                     .decision = {.time = json_time(decision, "time"),
                                                  .load_time = json_time(decision, "loadTime"),
                                                  .load = json_double(decision, "load", 0),
                                                  .stable = json_double(decision, "stableAverage", 0),
                                                  .panic = json_double(decision, "panicAverage", 0),
                                                  .goal = json_double(decision, "loadPerPod", 0),
                                                  .panicking = json_bool(decision, "panicking"),
                                                  .limit = json_copy(arena, decision, "limit"),
                                                  .zero_time = json_time(decision, "zeroTime")},
                                     .wake = {.state = json_copy(arena, wake, "state"),
                                              .held = json_int(wake, "held", 0),
                                              .relayed = json_int(wake, "relayed", 0),
                                              .refused = json_int(wake, "refused", 0),
                                              .last_cold_start = json_int(wake, "lastColdStartMilliseconds", 0)}};
    decode_loads(arena, decision, &status->decision);
    JSON_EACH (time, json_get(object, "restores")) restores_add(&status->restores, json_time(time, ""));
    JSON_EACH (change, json_get(object, "changes")) {
        if (status->changes.len == KEPT_CHANGES) break;
        status->changes.items[status->changes.len++] =
            (struct replica_change){.time = json_time(change, "time"),
                                    .from = json_int(change, "from", 0),
                                    .to = json_int(change, "to", 0),
                                    .reason = short_printf("%s", json_text(change, "reason"))};
    }
}

static void encode_count(struct buf *out, const char *key, int64_t count) {
    if (count != REPLICAS_UNKNOWN) json_write(out, "%s:%ld", key, count);
}

static void encode_loads(const struct decision_status *decision, struct buf *out) {
    json_write(out, "'loads':[");
    for (size_t i = 0; i < decision->loads.len; i++) {
        const struct load_status *load = &decision->loads.items[i];
        json_write(out, "{'decides':%c,'loadPerPod':%g", (int)(i == decision->deciding), load->goal);
        if (load->load_time)
            json_write(out, "'loadTime':%s,'load':%g,'stableAverage':%g", timestamp_text(load->load_time).text,
                       load->load, load->stable);
        if (!text_empty(load->failure)) json_write(out, "'failure':%s", load->failure);
        json_write(out, "}");
    }
    json_write(out, "]");
}

static void encode_decision(const struct decision_status *decision, struct buf *out) {
    json_write(out, "'decision':{'time':%s,'limit':%s,'loadPerPod':%g,'panicking':%c",
               timestamp_text(decision->time).text, decision->limit, decision->goal, (int)decision->panicking);
    if (decision->load_time)
        json_write(out, "'loadTime':%s,'load':%g,'stableAverage':%g,'panicAverage':%g",
                   timestamp_text(decision->load_time).text, decision->load, decision->stable, decision->panic);
    if (decision->zero_time) json_write(out, "'zeroTime':%s", timestamp_text(decision->zero_time).text);
    if (decision->loads.len) encode_loads(decision, out);
    json_write(out, "}");
}

void policy_status_encode(const struct policy_status *status, struct buf *out) {
    json_write(out, "{'observedGeneration':%ld,'mode':%s", status->observed_generation, status->mode);
    encode_count(out, "replicas", status->replicas);
    encode_count(out, "readyReplicas", status->ready);
    encode_count(out, "desiredReplicas", status->desired);
    conditions_write(out, &status->conditions);
    if (status->decision.time) encode_decision(&status->decision, out);
    const struct wake_status *wake = &status->wake;
    if (!text_empty(wake->state))
        json_write(out, "'wake':{'state':%s,'held':%ld,'relayed':%ld,'refused':%ld,'lastColdStartMilliseconds':%ld}",
                   wake->state, wake->held, wake->relayed, wake->refused, wake->last_cold_start);
    if (status->restores.len) {
        json_write(out, "'restores':[");
        VEC_EACH (time, &status->restores) json_write(out, "%s", timestamp_text(*time).text);
        json_write(out, "]");
    }
    json_write(out, "'changes':[");
    VEC_EACH (change, &status->changes)
        json_write(out, "{'time':%s,'from':%ld,'to':%ld,'reason':%s}", timestamp_text(change->time).text, change->from,
                   change->to, change->reason.text);
    json_write(out, "]}");
}
