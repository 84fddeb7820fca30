#include "cli/scale/keda.h"

#include "base/timestamp.h"
#include "cli/scale/cron.h"
#include "horizontal/spec.h"
#include "json/writer.h"

/* The defaults of KEDA and of the HPA that it makes. */
enum { KEDA_MAX_REPLICAS = 100, KEDA_COOLDOWN_SECONDS = 300, HPA_STABILIZATION_SECONDS = 300 };

/* The series that the usual exporter has for a queue, and the trigger's field that names the queue. */
static const struct queue_export {
    const char *trigger, *exporter, *metric, *label, *field;
} queue_exports[] = {
    {"rabbitmq", "RabbitMQ's Prometheus plugin, with per-object metrics", "rabbitmq_queue_messages", "queue",
     "queueName"},
    {"kafka", "kafka_exporter", "kafka_consumergroup_lag", "consumergroup", "consumerGroup"},
    {"redis", "redis_exporter --check-keys", "redis_key_size", "key", "listName"},
    {"redis-streams", "redis_exporter --check-streams", "redis_stream_group_messages_pending", "stream", "stream"},
    {"aws-sqs-queue", "yet-another-cloudwatch-exporter", "aws_sqs_approximate_number_of_messages_visible_average",
     "dimension_QueueName", "queueURL"},
    {"gcp-pubsub", "stackdriver_exporter",
     "stackdriver_pubsub_subscription_pubsub_googleapis_com_subscription_num_undelivered_messages", "subscription_id",
     "subscriptionName"},
    {"nats-jetstream", "prometheus-nats-exporter -jsz=all", "jetstream_consumer_num_pending", "consumer_name",
     "consumer"},
};

struct keda_draft {
    struct keda_translation *translation;
    struct arena *arena;
    const struct json *spec;
    int64_t min, max;
    bool idles;      /* It goes to zero while no trigger is active. */
    text_list loads; /* The JSON members of each. */
    text_list schedules;
    const char *goals[RESOURCE_COUNT];
};

#define WARN(draft, ...)                                                                                               \
    (*VEC_PUSH((draft)->arena, &(draft)->translation->warnings) = arena_printf((draft)->arena, __VA_ARGS__))

static bool refuse_trigger(const struct json *trigger, struct error *err) {
    error_fill(err, ERROR_INVALID, "only prometheus, cron, cpu and memory triggers are taken over");
    for (const struct queue_export *queue = queue_exports; queue < queue_exports + COUNT(queue_exports); queue++) {
        if (!text_equal(queue->trigger, json_text(trigger, "type"))) continue;
        const char *name = json_text(json_get(trigger, "metadata"), queue->field);
        if (strchr(name, '/')) name = strrchr(name, '/') + 1;
        bool is_plain = *name && str_consists_of(str_of(name), LETTERS DIGITS "-_.:");
        return error_hint(
            err,
            "export the queue's length (%s), and add to --adopt: --query 'sum(%s{%s=\"%s\"})' --target N, "
            "where N is the trigger's threshold",
            queue->exporter, queue->metric, queue->label, is_plain ? name : "NAME");
    }
    return error_hint(err, "export its figure to Prometheus, and add to --adopt: --query PROMQL --target N");
}

/* A Service goes by several names. */
static const char *plain_address(struct arena *arena, const char *address) {
    char *plain = arena_str(arena, str_of(address));
    static const char *const suffixes[] = {".svc.cluster.local.", ".svc.cluster.local", ".svc"};
    for (size_t i = 0; i < COUNT(suffixes); i++) {
        char *found = strstr(plain, suffixes[i]), *rest = found ? found + strlen(suffixes[i]) : NULL;
        if (found && strchr(":/", *rest)) memmove(found, rest, strlen(rest) + 1);
    }
    struct str trimmed = str_of(plain);
    str_strip_suffix(&trimmed, "/");
    return arena_str(arena, trimmed);
}

static bool asks_our_prometheus(struct keda_draft *draft, const struct json *metadata) {
    const char *ours = draft->translation->prometheus_address, *theirs = json_text(metadata, "serverAddress");
    JSON_EACH (field, metadata)
        if (list_contains("namespace,customHeaders,cortexOrgID,queryParameters", field->key)) {
            WARN(draft, "a trigger's %s is not carried over; check that its query means the same without", field->key);
            return false;
        }
    if (text_equal(plain_address(draft->arena, ours), plain_address(draft->arena, theirs))) return true;
    WARN(draft, "a trigger's serverAddress is not the controller's prometheus-address, to which its query now goes");
    return false;
}

/* KEDA reads an empty result as no load. That is kept only for the same server, since another may lack the series. */
static const char *equivalent_query(struct keda_draft *draft, const struct json *metadata, double activation) {
    const char *query = arena_str(draft->arena, str_trim(str_of(json_text(metadata, "query"))));
    bool empty_is_zero = true;
    if (json_get(metadata, "ignoreNullValues"))
        str_to_bool(str_of(json_text(metadata, "ignoreNullValues")), &empty_is_zero);
    empty_is_zero = asks_our_prometheus(draft, metadata) && empty_is_zero;
    double constant;
    bool is_scalar = text_starts(query, "scalar(") || str_to_double(str_of(query), &constant);
    const char *closed = arena_printf(draft->arena, "(%s%s)", query, strchr(query, '#') ? "\n" : "");
    const char *sum = arena_printf(draft->arena, is_scalar ? "sum(vector%s)" : "sum%s", closed);
    if (activation > 0 && draft->idles)
        return arena_printf(draft->arena, "%s > %.15g or %s%s", sum, activation, empty_is_zero ? "vector(0)" : "0 * ",
                            empty_is_zero ? "" : sum);
    return empty_is_zero ? arena_printf(draft->arena, "%s or vector(0)", sum) : query;
}

static bool take_prometheus(struct keda_draft *draft, const struct json *trigger, struct error *err) {
    const struct json *metadata = json_get(trigger, "metadata");
    double threshold, activation;
    if (text_equal(json_text(trigger, "metricType"), "Value"))
        return error_set(err, ERROR_INVALID,
                         "the metricType Value is no load that pods share; add to --adopt a --query and a --target "
                         "that are");
    if (!*json_text(metadata, "query") || !str_to_double(str_of(json_text(metadata, "threshold")), &threshold) ||
        !str_to_double(str_of(text_or(json_text(metadata, "activationThreshold"), "0")), &activation))
        return error_set(err, ERROR_INVALID, "it needs a query, and thresholds that are numbers");
    *VEC_PUSH(draft->arena, &draft->loads) =
        json_format(draft->arena, "'target':%g,'query':%s", threshold, equivalent_query(draft, metadata, activation));
    return true;
}

static bool take_cron(struct keda_draft *draft, const struct json *metadata, struct error *err) {
    int64_t desired;
    if (!str_to_int(str_of(json_text(metadata, "desiredReplicas")), &desired))
        return error_set(err, ERROR_INVALID, "its desiredReplicas is not a number");
    const char *suffix = arena_printf(draft->arena, "%s min=%ld", json_text(metadata, "timezone"),
                                      MIN(MAX(desired, MAX(draft->min, 1)), draft->max));
    return cron_add_schedules(draft->arena, json_text(metadata, "start"), json_text(metadata, "end"), suffix,
                              &draft->schedules, err) ||
           error_hint(err, "take the trigger out, and add to --adopt a --schedule with dates");
}

static bool take_resource(struct keda_draft *draft, const struct json *trigger, enum resource resource,
                          struct error *err) {
    if (draft->goals[resource] || *json_text(trigger, "metadata.containerName"))
        return error_set(err, ERROR_INVALID, "a policy has one goal for a pod's %s, and none for a single container",
                         resource_name(resource));
    bool is_amount =
        text_equal(text_or(json_text(trigger, "metricType"), json_text(trigger, "metadata.type")), "AverageValue");
    struct resource_goal goal;
    const char *text = arena_printf(draft->arena, "%s%s", json_text(trigger, "metadata.value"), is_amount ? "" : "%");
    if (!resource_goal_parse(resource, text, &goal, err)) return false;
    draft->goals[resource] = arena_text(draft->arena, resource_goal_text(resource, &goal).text);
    return true;
}

static bool take_trigger(struct keda_draft *draft, const struct json *trigger, struct error *err) {
    const char *type = json_text(trigger, "type");
    if (text_equal(type, "cron")) return take_cron(draft, json_get(trigger, "metadata"), err);
    RESOURCE_EACH (r)
        if (text_equal(type, resource_name(r))) return take_resource(draft, trigger, r, err);
    if (!draft->translation->has_own_loads)
        return text_equal(type, "prometheus") ? take_prometheus(draft, trigger, err) : refuse_trigger(trigger, err);
    WARN(draft, "the %s trigger gives way to the load on the command line", type);
    return true;
}

static const struct json *behavior_of(const struct keda_draft *draft) {
    return json_at(draft->spec, "advanced.horizontalPodAutoscalerConfig.behavior");
}

static bool check_behavior(struct keda_draft *draft, struct error *err) {
    JSON_EACH (direction, behavior_of(draft)) {
        if (text_equal(json_text(direction, "selectPolicy"), "Disabled"))
            return error_set(err, ERROR_INVALID,
                             "its behavior disables %s, which a load policy cannot; remove that first", direction->key);
        bool delays_growth =
            text_equal(direction->key, "scaleUp") && json_int(direction, "stabilizationWindowSeconds", 0);
        if (delays_growth || json_get(direction, "policies"))
            WARN(draft,
                 "the pace of its behavior's %s is not carried over; see --max-scale-up-rate and "
                 "--max-scale-down-rate",
                 direction->key);
    }
    return true;
}

static void write_load(const struct keda_draft *draft, struct buf *out) {
    json_write(out, "'minReplicas':%ld,'maxReplicas':%ld,'load':{", draft->idles ? 0 : draft->min, draft->max);
    if (draft->loads.len) json_write_raw(out, draft->loads.items[0]);
    if (draft->loads.len > 1) {
        json_write(out, "'additional':[");
        for (size_t i = 1; i < draft->loads.len; i++)
            json_write_raw(out, arena_printf(draft->arena, "{%s}", draft->loads.items[i]));
        json_write(out, "]");
    }
    int64_t delay = json_int(behavior_of(draft), "scaleDown.stabilizationWindowSeconds", HPA_STABILIZATION_SECONDS);
    int64_t retention = json_int(draft->spec, "cooldownPeriod", KEDA_COOLDOWN_SECONDS) - delay;
    int64_t fallback = MIN(json_int(draft->spec, "fallback.replicas", 0), draft->max);
    json_write(out, "'targetUtilizationPercentage':100,'scaleDownDelay':%s", duration_text(delay * TIME_SECOND).text);
    if (draft->idles && retention > 0)
        json_write(out, "'scaleToZeroPodRetentionPeriod':%s",
                   duration_text(MIN(retention * TIME_SECOND, TIME_HOUR)).text);
    if (draft->idles && draft->min > 1) json_write(out, "'activationScale':%ld", draft->min);
    if (fallback > 0) json_write(out, "'fallbackReplicas':%ld", fallback);
    json_write(out, "}");
}

static const char *write_spec(struct keda_draft *draft, bool follows_load) {
    struct buf out = {0};
    json_write(&out, "{");
    if (follows_load) {
        write_load(draft, &out);
    } else if (draft->goals[RESOURCE_CPU] || draft->goals[RESOURCE_MEMORY]) {
        json_write(&out, "'minReplicas':%ld,'maxReplicas':%ld,'behavior':%p", MAX(draft->min, 1), draft->max,
                   (const void *)behavior_of(draft));
        /* CPU and memory never make a ScaledObject active, so it has pods only in its windows. */
        if (draft->idles && draft->schedules.len) *VEC_PUSH(draft->arena, &draft->schedules) = "daily UTC max=0";
    } else {
        int64_t count = draft->idles ? 0 : draft->min;
        json_write(&out, "'minReplicas':%ld,'maxReplicas':%ld", count, count);
    }
    RESOURCE_EACH (r) json_write_nonempty(&out, resource_name(r), draft->goals[r]);
    if (draft->schedules.len) json_write_texts(&out, "schedules", &draft->schedules);
    json_write(&out, "}");
    return arena_take(draft->arena, &out);
}

static bool check_whole(const struct json *object, struct error *err) {
    JSON_EACH (annotation, json_at(object, "metadata.annotations"))
        if (text_starts(annotation->key, "autoscaling.keda.sh/paused") && !text_equal(annotation->text, "false"))
            return error_set(err, ERROR_INVALID,
                             "it is paused, and a policy would not be; remove its annotation %s first",
                             annotation->key);
    if (*json_text(object, "spec.advanced.scalingModifiers.formula"))
        return error_set(err, ERROR_INVALID,
                         "it has scalingModifiers; write their formula as one trigger's query first");
    return json_count(json_at(object, "spec.triggers")) || error_set(err, ERROR_INVALID, "it has no trigger");
}

const char *keda_translate(struct keda_translation *translation, struct error *err) {
    const struct json *spec = json_get(translation->scaled_object, "spec");
    struct keda_draft draft = {.translation = translation,
                               .arena = translation->arena,
                               .spec = spec,
                               .min = json_int(spec, "minReplicaCount", 0),
                               .max = json_int(spec, "maxReplicaCount", KEDA_MAX_REPLICAS)};
    draft.idles = json_int(spec, "idleReplicaCount", draft.min) == 0;
    if (!check_whole(translation->scaled_object, err)) return NULL;
    JSON_EACH (trigger, json_get(spec, "triggers")) {
        if (take_trigger(&draft, trigger, err)) continue;
        error_prefix(err, "trigger %s", json_text(trigger, "type"));
        return NULL;
    }
    bool follows_load = draft.loads.len || translation->has_own_loads;
    return !follows_load || check_behavior(&draft, err) ? write_spec(&draft, follows_load) : NULL;
}
