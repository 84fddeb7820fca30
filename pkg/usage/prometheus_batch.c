#include "usage/prometheus_batch.h"

#include <math.h>

#include "model/sizing/aggregate.h"
#include "usage/prometheus_queries.h"

/* Prometheus refuses more than 11,000 steps, and holds all of a subquery's points in memory. */
enum { MAX_POINTS = 10500, MAX_SUBQUERY_POINTS = 5000000 };
/* Up to this many steps, or this long, the steps in which a container began and ended are much of its life. */
enum { BRIEF_STEPS = 4 };
#define BRIEF_LIFE (20 * TIME_MINUTE)
#define USUAL_SCRAPE_INTERVAL (15 * TIME_SECOND)
/* A kill shows in kube-state-metrics no later than this after the container's last sample. */
#define KILL_DELAY (15 * TIME_MINUTE)

static const struct question_traits {
    enum series_kind kind;
    double unit;
    bool is_hourly;
    bool depends_on_pace; /* Pods share a query only if they are scraped alike, and are alike brief or not. */
} questions[ASK_COUNT] = {
    [ASK_MEMORY] = {.kind = SERIES_MEMORY, .unit = 1},
    [ASK_SCRAPE_INTERVAL] = {.unit = TIME_SECOND, .is_hourly = true, .depends_on_pace = true},
    [ASK_CPU] = {.kind = SERIES_CPU, .unit = MILLICORES, .depends_on_pace = true},
    [ASK_CPU_BURSTS] = {.kind = SERIES_CPU_BURSTS, .unit = MILLICORES, .is_hourly = true, .depends_on_pace = true},
    [ASK_BUSY_CPU] = {.kind = SERIES_BUSY_CPU, .unit = MILLICORES, .depends_on_pace = true},
    [ASK_MEMORY_BURSTS] = {.kind = SERIES_MEMORY_BURSTS, .unit = 1, .is_hourly = true},
    [ASK_THROTTLING] = {.kind = SERIES_THROTTLING, .unit = 1000, .is_hourly = true},
    [ASK_KILLS] = {.kind = SERIES_OOM_KILLS, .unit = 1},
};

/* The ends of the first and the last step. */
struct step_range {
    int64_t start, end;
};

/* One container's answer to the question. */
struct container_answer {
    struct past_pod *pod;
    const char *container;
    VEC(struct sample) held; /* Until all the parts of a divided range are in. */
    bool is_delivered;       /* A request that is repeated brings it again. */
};

/* One question about one batch. */
struct batch_reading {
    struct history_scan *scan;
    enum history_question question;
    int64_t step;
    struct arena arena;
    struct map by_container;
    VEC(struct container_answer *) answers;
    VEC(struct sample) scratch;
    int divisions; /* How many times the range of the request under way has been halved. */
};

static int64_t step_end(int64_t time, int64_t step) { return (time + step - 1) / step * step; }

/* Few and fixed values keep the queries the same from run to run, and let pods share them. */
static int64_t nearest_usual_interval(int64_t interval) {
    static const int64_t seconds[] = {1, 2, 5, 10, 15, 30, 60, 120, 180, 300, 600, 1800};
    double measured = (double)interval / TIME_SECOND;
    size_t i = 0;
    while (i + 1 < COUNT(seconds) && measured * measured > (double)(seconds[i] * seconds[i + 1])) i++;
    return seconds[i] * TIME_SECOND;
}

static void note_scrape_interval(struct past_pod *pod, const struct series *series) {
    for (size_t i = 0; i < series->count; i++) {
        int64_t interval = nearest_usual_interval(series->samples[i].amount);
        if (!pod->scrape_interval || interval < pod->scrape_interval) pod->scrape_interval = interval;
    }
}

static void deliver(const struct batch_reading *reading, struct container_answer *answer, const struct sample *samples,
                    size_t count) {
    struct past_pod *pod = answer->pod;
    struct series series = {.namespace = pod->namespace,
                            .pod = pod->name,
                            .container = answer->container,
                            .kind = questions[reading->question].kind,
                            .samples = samples,
                            .count = count,
                            .step = reading->step};
    answer->is_delivered = true;
    if (!count) return;
    if (reading->question == ASK_SCRAPE_INTERVAL) {
        note_scrape_interval(pod, &series);
        return;
    }
    if (reading->question == ASK_MEMORY) {
        pod->first = pod->points ? MIN(pod->first, samples[0].time) : samples[0].time;
        pod->last = MAX(pod->last, MIN(step_end(samples[count - 1].time, reading->step), reading->scan->reader->now));
        pod->points += count;
    }
    /* The first step may hold nothing but the start-up, when most containers are throttled. */
    if (reading->question == ASK_THROTTLING && count > 1) {
        series.samples++;
        series.count--;
    }
    reading->scan->reader->take(reading->scan->reader->context, &series);
}

/* NULL for a namesake of one of the batch's pods in another of its namespaces. */
static struct container_answer *answer_for(struct batch_reading *reading, const struct json *labels) {
    struct history_scan *scan = reading->scan;
    const struct settings *settings = scan->reader->settings;
    bool is_state = reading->question == ASK_KILLS;
    const char *namespace = json_text(labels, is_state ? "namespace" : settings->container_namespace_label);
    const char *name = json_text(labels, is_state ? "pod" : settings->container_pod_label);
    const char *container = json_text(labels, is_state ? "container" : settings->container_name_label);
    struct past_pod *pod = map_find(&scan->by_name, scan_pod_key(scan, namespace, name));
    if (!pod || !pod->is_asked) return NULL;
    const char *key = arena_printf(&reading->arena, "%s/%s/%s", namespace, name, container);
    struct container_answer *answer = map_get(&reading->by_container, key);
    if (answer) return answer;
    answer = ARENA_NEW(&reading->arena, struct container_answer);
    *answer = (struct container_answer){.pod = pod, .container = arena_text(&reading->arena, container)};
    map_put(&reading->by_container, key, answer);
    *VEC_PUSH(&reading->arena, &reading->answers) = answer;
    return answer;
}

static bool take_series(void *context, const struct prometheus_series *found, struct error *err) {
    struct batch_reading *reading = context;
    if (found->count > MAX_POINTS + 2)
        return error_set(err, ERROR_INVALID, "Prometheus gave more points than were asked for");
    struct container_answer *answer = answer_for(reading, found->labels);
    if (!answer || answer->is_delivered) return true;
    /* The step that is still open is dated at its beginning, which is neither in the future nor moving. */
    int64_t now = reading->scan->reader->now, latest = now;
    if (reading->question == ASK_MEMORY || reading->question == ASK_CPU)
        latest = MIN(now, now / reading->step * reading->step + TIME_SECOND);
    if (reading->question == ASK_KILLS && answer->pod->points) latest = MIN(latest, answer->pod->last + KILL_DELAY);
    reading->scratch.len = 0;
    for (const struct prometheus_point *point = found->points; point < found->points + found->count; point++) {
        if (!isfinite(point->value) || point->value < 0) continue;
        /* A rate of exactly 0.25 often comes back a hair under it. */
        struct sample sample = {.time = MIN(point->time, latest),
                                .amount = amount_clamp(point->value * questions[reading->question].unit + 1e-4)};
        if (!reading->divisions)
            *VEC_PUSH(&reading->arena, &reading->scratch) = sample;
        else if (!answer->held.len || sample.time > answer->held.items[answer->held.len - 1].time)
            *VEC_PUSH(&reading->arena, &answer->held) = sample;
    }
    if (!reading->divisions) deliver(reading, answer, reading->scratch.items, reading->scratch.len);
    return true;
}

static int64_t scrape_interval_of(const struct past_pod *pod) {
    return pod->scrape_interval ? pod->scrape_interval : USUAL_SCRAPE_INTERVAL;
}

static const char *query_text(struct arena *arena, const struct batch_reading *reading, struct pod_batch batch,
                              struct step_range range) {
    struct buf namespaces = {0}, pods = {0};
    for (size_t i = 0; i < batch.len; i++) {
        buf_separate(&pods, "|");
        promql_add_literal_pattern(&pods, str_of(batch.pods[i]->name));
        if (i && text_equal(batch.pods[i]->namespace, batch.pods[i - 1]->namespace)) continue;
        buf_separate(&namespaces, "|");
        promql_add_literal_pattern(&namespaces, str_of(batch.pods[i]->namespace));
    }
    struct history_scope scope = {.settings = reading->scan->reader->settings,
                                  .matchers = buf_text(&reading->scan->matchers),
                                  .namespaces = arena_take(arena, &namespaces),
                                  .pods = arena_take(arena, &pods),
                                  .step = reading->step,
                                  .scrape_interval = scrape_interval_of(batch.pods[0]),
                                  .is_brief = batch.pods[0]->is_brief};
    if (reading->question == ASK_BUSY_CPU) scope.step += range.end - range.start;
    return history_query(arena, reading->question, &scope);
}

/* The limits that are known without asking. */
static enum prometheus_remedy foreseen_remedy(const struct batch_reading *reading, struct pod_batch batch,
                                              struct step_range range, const char *text) {
    int64_t length = range.end - range.start + reading->step, interval = scrape_interval_of(batch.pods[0]), lived = 0;
    for (size_t i = 0; i < batch.len; i++) lived += (int64_t)batch.pods[i]->points;
    lived *= history_step(reading->scan->reader->settings);
    bool is_fine = reading->question == ASK_CPU_BURSTS;
    if (batch.len > 1 &&
        (!scan_fits_request(text) || (is_fine && (lived >> reading->divisions) / interval > MAX_SUBQUERY_POINTS)))
        return REMEDY_FEWER_SERIES;
    bool is_long = length / reading->step > MAX_POINTS || (is_fine && length / interval > HISTORY_MAX_SUBQUERY_STEPS);
    return is_long && range.start < range.end ? REMEDY_SHORTER_RANGE : REMEDY_NONE;
}

/* Returns what may help if the request has to be divided. Pods that cannot be read are marked. */
static enum prometheus_remedy ask(struct batch_reading *reading, struct pod_batch batch, struct step_range range,
                                  const char *text) {
    struct history_scan *scan = reading->scan;
    bool is_instant = reading->question == ASK_BUSY_CPU;
    struct prometheus_query query = {.text = text,
                                     .start = is_instant ? 0 : range.start,
                                     .end = range.end,
                                     .step = is_instant ? 0 : reading->step,
                                     .visit = take_series,
                                     .context = reading};
    struct error err;
    for (size_t i = 0; i < batch.len; i++) batch.pods[i]->is_asked = true;
    bool ok = scan_ask(scan, prometheus_query, &query, &err);
    for (size_t i = 0; i < batch.len; i++) batch.pods[i]->is_asked = false;
    if (ok) return REMEDY_NONE;

    /* The warning follows the series, which have been taken by then, so asking again would mend nothing. */
    if (query.partial) {
        scan_note_failure(scan, &err);
    } else {
        enum prometheus_remedy remedy = scan_remedy(scan, &err);
        if (remedy && range.end - range.start >= MAX(reading->step, TIME_HOUR))
            return batch.len > 1 ? remedy : REMEDY_SHORTER_RANGE;
        bool spans_namespaces = !text_equal(batch.pods[0]->namespace, batch.pods[batch.len - 1]->namespace);
        if (batch.len > 1 && (remedy || spans_namespaces) && err.kind != ERROR_STOPPED) return REMEDY_FEWER_SERIES;
        scan_give_up(scan, batch.pods[0]->namespace, &err);
    }
    for (size_t i = 0; i < batch.len; i++) batch.pods[i]->is_lost = true;
    return REMEDY_NONE;
}

static bool has_hope(const struct history_scan *scan, struct pod_batch batch) {
    bool any = false;
    for (size_t i = 0; i < batch.len; i++) {
        batch.pods[i]->is_lost |= scan_has_given_up(scan, batch.pods[i]->namespace);
        any |= !batch.pods[i]->is_lost;
    }
    return any;
}

/* At the border between namespaces that is nearest the middle, if there is one, so that a failing one is soon alone. */
static size_t middle_of(struct pod_batch batch) {
    size_t middle = batch.len / 2;
    for (size_t away = 0; away <= middle; away++)
        for (size_t at = middle - away; at <= middle + away; at += MAX(2 * away, (size_t)1))
            if (at && at < batch.len && !text_equal(batch.pods[at - 1]->namespace, batch.pods[at]->namespace))
                return at;
    return middle;
}

static void read_part(struct batch_reading *reading, struct pod_batch batch, struct step_range range) {
    if (!has_hope(reading->scan, batch)) return;
    struct arena arena = {0};
    const char *text = query_text(&arena, reading, batch, range);
    enum prometheus_remedy remedy = foreseen_remedy(reading, batch, range, text);
    size_t middle = remedy ? batch.len / 2 : middle_of(batch);
    if (!remedy) remedy = ask(reading, batch, range, text);
    arena_release(&arena);
    if (remedy == REMEDY_FEWER_SERIES) {
        read_part(reading, (struct pod_batch){.pods = batch.pods, .len = middle}, range);
        read_part(reading, (struct pod_batch){.pods = batch.pods + middle, .len = batch.len - middle}, range);
    } else if (remedy == REMEDY_SHORTER_RANGE) {
        int64_t cut = range.start + (range.end - range.start) / reading->step / 2 * reading->step;
        reading->divisions++;
        read_part(reading, batch, (struct step_range){.start = range.start, .end = cut});
        read_part(reading, batch, (struct step_range){.start = cut + reading->step, .end = range.end});
        reading->divisions--;
    }
}

/* Steps end at multiples of their length, so that the same history gives the same samples at any time. The last ends
 * after now. Once memory has shown when the pods lived, only that time is asked about. */
static struct step_range range_for(const struct batch_reading *reading, struct pod_batch batch) {
    const struct history_reader *reader = reading->scan->reader;
    int64_t step = reading->step, first = MAX(reader->now - reader->settings->history_length, 0) + 1;
    int64_t last = reader->now;
    if (reading->question != ASK_MEMORY && reading->question != ASK_KILLS) {
        first = last;
        last = 0;
        for (size_t i = 0; i < batch.len; i++) {
            first = MIN(first, batch.pods[i]->first);
            last = MAX(last, batch.pods[i]->last);
        }
        if (questions[reading->question].is_hourly) first = MAX(first - history_step(reader->settings), 0) + 1;
    }
    struct step_range range = {.start = step_end(first, step), .end = step_end(last, step)};
    /* A rate over the open step would be too low. The bursts cover that time. */
    if (reading->question == ASK_CPU && !batch.pods[0]->is_brief)
        range.end = MAX(MIN(range.end, reader->now / step * step), range.start);
    return range;
}

/* Kills are looked for more finely, to find the limit that was in force. */
static int64_t step_for(const struct settings *settings, enum history_question question) {
    enum { KILL_STEPS_IN_STEP = 5 };
    int64_t step = history_step(settings);
    if (question == ASK_KILLS) return step_end(step / KILL_STEPS_IN_STEP, TIME_MINUTE);
    return questions[question].is_hourly ? TIME_HOUR : step;
}

static bool concerns(const struct history_reader *reader, enum history_question question, const struct past_pod *pod) {
    if (pod->is_lost) return false;
    if (question == ASK_MEMORY) return pod->series > 0;
    if (question == ASK_KILLS) return pod->was_killed;
    return pod->points &&
           (question != ASK_BUSY_CPU || reader->wants_busy_cpu(reader->context, pod->namespace, pod->name));
}

int past_pod_compare(const void *left, const void *right) {
    const struct past_pod *a = *(struct past_pod *const *)left, *b = *(struct past_pod *const *)right;
    int order = strcmp(a->namespace, b->namespace);
    return order ? order : strcmp(a->name, b->name);
}

static int64_t pace_of(const struct past_pod *pod) { return 2 * scrape_interval_of(pod) + pod->is_brief; }

static int compare_paces(const void *left, const void *right) {
    int64_t a = pace_of(*(struct past_pod *const *)left), b = pace_of(*(struct past_pod *const *)right);
    return a == b ? past_pod_compare(left, right) : (a > b) - (a < b);
}

static void read_question(struct history_scan *scan, struct pod_batch batch, enum history_question question) {
    struct batch_reading reading = {
        .scan = scan, .question = question, .step = step_for(scan->reader->settings, question)};
    VEC(struct past_pod *) pods = {0};
    for (size_t i = 0; i < batch.len; i++)
        if (concerns(scan->reader, question, batch.pods[i])) *VEC_PUSH(&reading.arena, &pods) = batch.pods[i];
    bool by_pace = questions[question].depends_on_pace;
    if (by_pace) VEC_SORT(&pods, compare_paces);
    for (size_t done = 0; done < pods.len;) {
        struct pod_batch alike = {.pods = pods.items + done, .len = 1};
        while (done + alike.len < pods.len && (!by_pace || pace_of(alike.pods[alike.len]) == pace_of(alike.pods[0])))
            alike.len++;
        read_part(&reading, alike, range_for(&reading, alike));
        done += alike.len;
    }
    VEC_EACH (answer, &reading.answers)
        if (!(*answer)->is_delivered) deliver(&reading, *answer, (*answer)->held.items, (*answer)->held.len);
    map_release(&reading.by_container);
    arena_release(&reading.arena);
}

void scan_read_batch(struct history_scan *scan, struct pod_batch batch) {
    read_question(scan, batch, ASK_MEMORY);
    size_t brief_steps = (size_t)MAX(BRIEF_STEPS, BRIEF_LIFE / history_step(scan->reader->settings));
    for (size_t i = 0; i < batch.len; i++)
        batch.pods[i]->is_brief = batch.pods[i]->points <= brief_steps * batch.pods[i]->series;
    for (enum history_question question = ASK_MEMORY + 1; question < ASK_COUNT; question++)
        read_question(scan, batch, question);
}
