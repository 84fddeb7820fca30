/* From a ScaledObject to the spec of a policy. */
#include "cli/scale/cron.h"
#include "cli/scale/keda.h"
#include "fixtures.h"
#include "json/yaml.h"

#define ADDRESS "serverAddress: 'http://prometheus.monitoring.svc.cluster.local:9090/'"
#define PROMETHEUS(fields) "{type: prometheus, metadata: {" ADDRESS ", query: q, threshold: '20', " fields "}}"
#define QUEUE PROMETHEUS("")
#define CPU_TRIGGER "{type: cpu, metricType: Utilization, metadata: {value: '60'}}"
#define OFFICE                                                                                                         \
    "{type: cron, metadata: {timezone: Asia/Tokyo, start: 0 8 * * 1-5, end: 0 18 * * 1-5, desiredReplicas: '5'}}"
#define OFFICE_TEXT "'Mon-Fri 08:00-18:00 Asia/Tokyo min=5'"
#define AS_KEDA "target: 20, targetUtilizationPercentage: 100, scaleDownDelay: 5m"
#define QUEUE_LOAD "load: {query: sum(q) or vector(0), " AS_KEDA

static const struct json *parsed(const char *text) {
    const struct json *value = yaml_parse(&fixtures, str_of(text), &(struct error){0});
    expect_row(text, value != NULL);
    return value;
}

static struct keda_translation translation_of(const char *spec) {
    return (struct keda_translation){.scaled_object = parsed(arena_printf(&fixtures, "{spec: {%s}}", spec)),
                                     .prometheus_address = "http://prometheus.monitoring:9090",
                                     .arena = &fixtures};
}

TEST(triggers_become_a_policy_with_the_same_counts) {
    static const struct {
        const char *keda, *policy, *warning;
    } cases[] = {
        {"triggers: [" QUEUE "]", "minReplicas: 0, maxReplicas: 100, " QUEUE_LOAD "}"},
        {"minReplicaCount: 2, maxReplicaCount: 9, fallback: {replicas: 12}, triggers: [" QUEUE "," CPU_TRIGGER
         "," OFFICE "]",
         "minReplicas: 2, maxReplicas: 9, cpu: 60%, schedules: [" OFFICE_TEXT "], " QUEUE_LOAD
         ", fallbackReplicas: 9}"},
        {"idleReplicaCount: 0, minReplicaCount: 3, cooldownPeriod: 900, triggers: [" QUEUE "]",
         "minReplicas: 0, maxReplicas: 100, " QUEUE_LOAD ", activationScale: 3, scaleToZeroPodRetentionPeriod: 10m}"},
        {"triggers: [" QUEUE "," PROMETHEUS("ignoreNullValues: 'false'") "]",
         "minReplicas: 0, maxReplicas: 100, " QUEUE_LOAD ", additional: [{target: 20, query: q}]}"},
        {"triggers: [" PROMETHEUS("activationThreshold: '2.5'") "]",
         "minReplicas: 0, maxReplicas: 100, load: {query: sum(q) > 2.5 or vector(0), " AS_KEDA "}"},
        {"triggers: [{type: prometheus, metadata: {" ADDRESS ", query: scalar(q), threshold: '20'}}]",
         "minReplicas: 0, maxReplicas: 100, load: {query: sum(vector(scalar(q))) or vector(0), " AS_KEDA "}"},
        {"triggers: [{type: prometheus, metadata: {serverAddress: 'http://other', query: q, threshold: '20'}}]",
         "minReplicas: 0, maxReplicas: 100, load: {query: q, " AS_KEDA "}", "serverAddress"},
        {"triggers: [" PROMETHEUS("customHeaders: a=b") "]",
         "minReplicas: 0, maxReplicas: 100, load: {query: q, " AS_KEDA "}", "customHeaders"},
        {"triggers: [" CPU_TRIGGER ", {type: memory, metricType: AverageValue, metadata: {value: 1Gi}}]",
         "minReplicas: 1, maxReplicas: 100, behavior: null, cpu: 60%, memory: 1Gi"},
        {"triggers: [" CPU_TRIGGER "," OFFICE "]",
         "minReplicas: 1, maxReplicas: 100, behavior: null, cpu: 60%, schedules: [" OFFICE_TEXT ", daily UTC max=0]"},
        {"triggers: [" OFFICE "]", "minReplicas: 0, maxReplicas: 0, schedules: [" OFFICE_TEXT "]"},
        {"minReplicaCount: 1, maxReplicaCount: 4, triggers: [" OFFICE "]",
         "minReplicas: 1, maxReplicas: 1, schedules: ['Mon-Fri 08:00-18:00 Asia/Tokyo min=4']"},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        struct keda_translation translation = translation_of(cases[i].keda);
        const char *spec = keda_translate(&translation, &(struct error){0});
        expect_row(cases[i].keda, spec != NULL);
        expect_row(spec, json_equal(parsed(spec), parsed(arena_printf(&fixtures, "{%s}", cases[i].policy))));
        assert_int_equal(translation.warnings.len, cases[i].warning != NULL);
        if (cases[i].warning) expect_contains(translation.warnings.items[0], cases[i].warning);
    }
}

TEST(what_would_give_other_counts_is_refused) {
    static const char *const cases[][2] = {
        {"triggers: [" QUEUE ", {type: rabbitmq, metadata: {queueName: jobs}}]", "trigger rabbitmq: "},
        {"triggers: [{type: kafka, metadata: {consumerGroup: g}}]",
         "sum(kafka_consumergroup_lag{consumergroup=\"g\"})"},
        {"triggers: [{type: aws-sqs-queue, metadata: {queueURL: 'https://q.example/1/jobs'}}]", "QueueName=\"jobs\""},
        {"triggers: [{type: redis, metadata: {listName: \"a'; b\"}}]", "redis_key_size{key=\"NAME\"}"},
        {"triggers: [{type: datadog}]", "trigger datadog: only prometheus, cron, cpu and memory"},
        {"triggers: [{type: prometheus, metricType: Value}]", "metricType Value"},
        {"triggers: [{type: prometheus, metadata: {query: q}}]", "thresholds that are numbers"},
        {"triggers: [{type: cpu, metadata: {value: '60', containerName: a}}]", "single container"},
        {"triggers: [{type: cron, metadata: {start: 0 8 1 * *, end: 0 9 1 * *, desiredReplicas: '1'}}]", "with dates"},
        {"advanced: {scalingModifiers: {formula: a + b}}, triggers: [" QUEUE "]", "scalingModifiers"},
        {"advanced: {horizontalPodAutoscalerConfig: {behavior: {scaleDown: {selectPolicy: Disabled}}}}, triggers: [" QUEUE
         "]",
         "disables scaleDown"},
        {"triggers: []", "no trigger"},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        struct keda_translation translation = translation_of(cases[i][0]);
        struct error err = {0};
        expect_row(cases[i][0], !keda_translate(&translation, &err));
        expect_contains(err.message, cases[i][1]);
    }
}

TEST(cron_pairs_become_windows) {
    static const char *const cases[][3] = {
        {"30 6 * * *", "0 20 * * *", "Mon-Sun 06:30-20:00 Z"},
        {"0 22 * * FRI", "0 6 * * sat", "Fri 22:00-06:00 Z"},
        {"0 8 * * 1-5", "0 0 * * 2-6", "Mon-Fri 08:00-24:00 Z"},
        /* KEDA is active whenever an end comes before the next start, which here takes in the weekend. */
        {"0 8 * * 1-5", "0 0 * * *", "Mon-Fri 08:00-24:00 Z; Sat-Sun Z"},
        {"0 8,14 * * 0,6", "0 12,18 * * 0,6", "Sat-Sun 08:00-12:00 Z; Sat-Sun 14:00-18:00 Z"},
        {"0 8 * * 1", "0 18 * * 5", "Mon 08:00-24:00 Z; Tue-Thu Z; Fri 00:00-18:00 Z"},
        {"0 18 * * 5", "0 6 * * 1", "Fri 18:00-24:00 Z; Sat-Sun Z; Mon 00:00-06:00 Z"},
        {"0 */12 * * */3", "15 */12 * * */3", "Wed,Sat-Sun 12:00-12:15 Z; Wed,Sat-Sun 00:00-00:15 Z"},
        {"60 8 * * *", "0 9 * * *", NULL},
        {"0 8 * *", "0 9 * * *", NULL},
        {"0 8 * * * *", "0 9 * * *", NULL},
        {"*/0 8 * * *", "0 9 * * *", NULL},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        text_list schedules = {0};
        bool ok = cron_add_schedules(&fixtures, cases[i][0], cases[i][1], "Z", &schedules, &(struct error){0});
        expect_row(cases[i][0], ok == (cases[i][2] != NULL));
        struct buf text = {0};
        VEC_EACH (schedule, &schedules) buf_printf(&text, "%s%s", text.len ? "; " : "", *schedule);
        expect_str(buf_str(&text), text_or(cases[i][2], ""));
        buf_release(&text);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(triggers_become_a_policy_with_the_same_counts),
        cmocka_unit_test(what_would_give_other_counts_is_refused),
        cmocka_unit_test(cron_pairs_become_windows),
    };
    return cmocka_run_group_tests(tests, NULL, fixtures_release);
}
