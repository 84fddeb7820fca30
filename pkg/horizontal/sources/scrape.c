/* Load as a metric that the pods expose: the mean of a sample of the ready pods, times their number. Those that are no
 * longer ready may be so because they are full, so they have a sample of their own. */
#include <ctype.h>
#include <stdatomic.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/task.h"
#include "horizontal/sources/pod_request.h"
#include "horizontal/sources/sources.h"
#include "model/replicas/sampling.h"

/* Over all scrapers, so that many policies leave descriptors for the API and for waking. */
enum { MAX_KEPT_CONNECTIONS = 256, MAX_SLOTS = 2 * (MAX_SAMPLE + 1) };
static atomic_int kept_connections;

struct scrape_endpoint {
    struct address address;
    int64_t started; /* the pod's start, which tells it from an earlier pod with the same address */
};

/* A pod of the last round. */
struct scraped_pod {
    struct scrape_endpoint endpoint;
    bool was_ready;
    int fd; /* a kept connection, or -1 */
    double value, read_at;
};

/* The memory between rounds. A counter's sample takes in one more pod each round. */
struct scraper {
    struct scraped_pod pods[MAX_SLOTS];
    size_t len;
};

/* The ready pods of a round, or the others. */
struct scrape_group {
    bool is_ready;
    VEC(struct scrape_endpoint) endpoints;
    size_t *order, tried, slot_count;
    size_t answered, failed;
    size_t closed; /* unready pods that do not listen, and so carry nothing */
    double sum;
    size_t values;
    struct error *err; /* the last failure */
};

struct scrape_slot {
    struct pod_request http;
    struct scrape_group *group;
    const struct scrape_endpoint *endpoint; /* NULL once the slot has nothing more to do */
    int64_t deadline;
};

struct scrape_round {
    const struct load_reading *reading;
    int64_t deadline;
    struct arena arena;
    struct series_selector selector;
    struct scraper *before, after;
    struct scrape_group ready, unready;
    struct scrape_slot *slots;
    size_t slot_count;
};

static struct scraped_pod *find_pod(struct scraper *scraper, const struct scrape_endpoint *endpoint) {
    for (struct scraped_pod *pod = scraper->pods; pod < scraper->pods + scraper->len; pod++)
        if (pod->endpoint.started == endpoint->started &&
            address_port(&pod->endpoint.address) == address_port(&endpoint->address) &&
            str_equal(address_bytes(&pod->endpoint.address), address_bytes(&endpoint->address)))
            return pod;
    return NULL;
}

/* Returns -1 if there is none. */
static int take_connection(struct scraped_pod *pod) {
    if (!pod || pod->fd < 0) return -1;
    int fd = pod->fd;
    pod->fd = -1;
    kept_connections--;
    return fd;
}

static void drop_connection(struct scraped_pod *pod) {
    int fd = take_connection(pod);
    if (fd >= 0) close(fd);
}

static void drop_connections(struct scraper *scraper) {
    for (size_t i = 0; i < scraper->len; i++) drop_connection(&scraper->pods[i]);
    scraper->len = 0;
}

/* A rate needs two readings of one pod, so a counter's sample keeps the pods of the last round at its front. */
static void choose_order(struct scrape_round *round, struct scrape_group *group) {
    const struct scrape_endpoint *endpoints = group->endpoints.items;
    size_t count = group->endpoints.len, *order = ARENA_ARRAY(&round->arena, size_t, count);
    bool *settled = ARENA_ARRAY(&round->arena, bool, count);
    for (size_t i = 0; i < count; i++) settled[i] = endpoints[i].started < round->reading->settled_before;
    sample_order(order, settled, count, random_below);
    for (size_t i = 0, front = 0; round->reading->spec->scrape.rate && i < count; i++) {
        size_t index = order[i];
        if (!find_pod(round->before, &endpoints[index])) continue;
        memmove(order + front + 1, order + front, sizeof(size_t) * (i - front));
        order[front++] = index;
    }
    group->order = order;
}

/* Returns whether another pod should take its place. */
static bool give_up(struct scrape_slot *slot) {
    struct scrape_group *group = slot->group;
    bool is_closed = !group->is_ready && slot->http.refused;
    error_prefix(group->err, "pod at %s, port %d", address_text(&slot->endpoint->address).text,
                 address_port(&slot->endpoint->address));
    pod_request_release(&slot->http);
    slot->endpoint = NULL;
    group->closed += is_closed;
    group->failed += !is_closed;
    return !is_closed;
}

static void start_next_pod(struct scrape_round *round, struct scrape_slot *slot) {
    struct scrape_group *group = slot->group;
    for (int64_t now;
         group->tried < group->endpoints.len && (now = clock_now()) < round->deadline && !task_stopping();) {
        slot->endpoint = &group->endpoints.items[group->order[group->tried++]];
        /* A pod that hangs leaves time for its replacement. */
        bool has_spare = group->endpoints.len > MAX(group->tried, group->slot_count);
        slot->deadline = has_spare ? (now + round->deadline) / 2 : round->deadline;
        pod_request_start(&slot->http, &slot->endpoint->address,
                          take_connection(find_pod(round->before, slot->endpoint)), round->reading->spec->scrape.path,
                          &round->selector, group->err);
        if (slot->http.state != POD_REQUEST_FAILED || !give_up(slot)) return;
    }
}

static void take_result(struct scrape_round *round, struct scrape_slot *slot) {
    struct scrape_group *group = slot->group;
    group->answered++;
    struct scraped_pod *pod = &round->after.pods[round->after.len++];
    *pod = (struct scraped_pod){.endpoint = *slot->endpoint,
                                .was_ready = group->is_ready,
                                .fd = -1,
                                .value = slot->http.metric.sum,
                                .read_at = clock_seconds()};
    if (slot->http.fd >= 0 && kept_connections < MAX_KEPT_CONNECTIONS) {
        kept_connections++;
        pod->fd = slot->http.fd;
        slot->http.fd = -1;
    }
    const struct scraped_pod *earlier = find_pod(round->before, slot->endpoint);
    bool rate = round->reading->spec->scrape.rate;
    if (!rate || earlier) {
        group->sum += rate ? counter_rate(earlier->value, pod->value, pod->read_at - earlier->read_at) : pod->value;
        group->values++;
    }
    pod_request_release(&slot->http);
    slot->endpoint = NULL;
}

static void serve_slot(struct scrape_round *round, struct scrape_slot *slot, bool ready) {
    if (ready) pod_request_advance(&slot->http, slot->group->err);
    if (slot->http.state == POD_REQUEST_DONE) {
        take_result(round, slot);
        return;
    }
    if (slot->http.state != POD_REQUEST_FAILED) {
        if (clock_now() < slot->deadline && !task_stopping()) return;
        error_fill(slot->group->err, ERROR_TIMEOUT, "no whole answer within load-timeout");
    }
    if (give_up(slot)) start_next_pod(round, slot);
}

/* Returns false when no slot has anything to wait for. */
static bool poll_slots(struct scrape_round *round) {
    struct pollfd fds[MAX_SLOTS + TASK_POLL_SPARE];
    int64_t deadline = TIME_NEVER;
    for (size_t i = 0; i < round->slot_count; i++) {
        const struct scrape_slot *slot = &round->slots[i];
        fds[i] = (struct pollfd){.fd = slot->endpoint ? slot->http.fd : -1, .events = pod_request_events(&slot->http)};
        if (slot->endpoint) deadline = MIN(deadline, slot->deadline);
    }
    if (deadline == TIME_NEVER) return false;
    task_poll(fds, round->slot_count, deadline, false);
    for (size_t i = 0; i < round->slot_count; i++)
        if (round->slots[i].endpoint) serve_slot(round, &round->slots[i], fds[i].revents != 0);
    return true;
}

/* Makes room for a new pod in a counter's next sample. */
static void forget_one_pod(struct scraper *scraper, const struct scrape_group *group) {
    if (group->answered <= sample_size(group->endpoints.len) || group->endpoints.len <= group->slot_count) return;
    size_t skipped = random_below(group->answered);
    struct scraped_pod *pod = scraper->pods;
    while (pod->was_ready != group->is_ready || skipped--) pod++;
    drop_connection(pod);
    *pod = scraper->pods[--scraper->len];
}

static void find_endpoints(struct scrape_round *round) {
    const struct load_reading *reading = round->reading;
    SNAPSHOT_EACH (struct pod, pod, &reading->pods) {
        struct scrape_endpoint endpoint = {.started = pod->started};
        int port = pod_port(pod, reading->spec->scrape.port);
        struct scrape_group *group = pod->ready ? &round->ready : &round->unready;
        if (port && address_parse(str_of(pod->ips[0]), port, &endpoint.address))
            *VEC_PUSH(&round->arena, &group->endpoints) = endpoint;
    }
}

static size_t plan_slots(const struct scrape_round *round, struct scrape_group *group) {
    size_t pods = group->endpoints.len;
    return group->slot_count = MIN(pods, sample_size(pods) + (round->reading->spec->scrape.rate ? 1 : 0));
}

static void start_group(struct scrape_round *round, struct scrape_group *group) {
    if (group->slot_count == 0) return;
    choose_order(round, group);
    for (size_t i = 0; i < group->slot_count; i++) {
        struct scrape_slot *slot = &round->slots[round->slot_count++];
        slot->group = group;
        start_next_pod(round, slot);
    }
}

/* If too few answered for a sample, the pods that failed count as idle, which gives the least that the load can be. */
static void add_group(struct load_reading *reading, const struct scrape_group *group, struct error *err) {
    size_t pods = group->endpoints.len, needed = sample_size(pods), known = group->answered + group->closed;
    if (known < needed) {
        reading->extent = READING_PARTIAL;
        *err = *group->err;
        error_wrap(err, "%zu of the %zu %spods needed answered", known, needed, group->is_ready ? "" : "unready ");
        pods -= group->failed;
    }
    reading->needs_another = reading->needs_another || (group->answered && !group->values);
    if (group->values)
        reading->load += group->sum / (double)group->values * (double)(pods * group->answered) / (double)known;
}

/* A pod that fails is replaced by another. The reading fails if none answers. */
static bool read_load(struct load_reading *reading, struct error *err) {
    if (!reading->memory) reading->memory = HEAP_NEW(struct scraper);
    struct scraper *scraper = reading->memory;
    struct error ready_err = {0}, unready_err = {0};
    struct scrape_round round = {.reading = reading,
                                 .deadline = clock_now() + reading->timeout,
                                 .before = scraper,
                                 .ready = {.is_ready = true, .err = &ready_err},
                                 .unready = {.err = &unready_err}};
    if (!series_selector_parse(str_of(reading->spec->scrape.metric), &round.selector, err)) return false;
    find_endpoints(&round);
    round.slots = ARENA_ARRAY(&round.arena, struct scrape_slot,
                              plan_slots(&round, &round.ready) + plan_slots(&round, &round.unready));
    start_group(&round, &round.ready);
    start_group(&round, &round.unready);
    while (poll_slots(&round)) continue;

    drop_connections(scraper);
    *scraper = round.after;
    forget_one_pod(scraper, &round.ready);
    forget_one_pod(scraper, &round.unready);
    add_group(reading, &round.unready, err);
    add_group(reading, &round.ready, err);
    arena_release(&round.arena);
    if (round.after.len) return true;
    reading->found_no_pod = reading->extent == READING_WHOLE;
    return reading->found_no_pod;
}

static void forget(void *memory) {
    drop_connections(memory);
    free(memory);
}

static bool is_named(const struct load_spec *spec) { return !text_empty(spec->scrape.port); }

static bool check(const struct load_spec *spec, struct error *err) {
    const struct scrape_spec *scrape = &spec->scrape;
    int64_t port = 0;
    if (str_to_int(str_of(scrape->port), &port) && (port < 1 || port > UINT16_MAX))
        return error_set(err, ERROR_INVALID, "port %ld is not from 1 to %d", port, UINT16_MAX);
    bool plain = scrape->path[0] == '/';
    for (const char *at = scrape->path; *at; at++) plain = plain && isgraph((unsigned char)*at);
    if (!plain) return error_set(err, ERROR_INVALID, "the path to scrape must start with / and have no spaces");
    if (text_empty(scrape->metric))
        return error_set(err, ERROR_INVALID, "scraping needs the name of a metric; give --metric");
    struct series_selector selector;
    return series_selector_parse(str_of(scrape->metric), &selector, err);
}

static const char *describe(struct arena *arena, const struct load_spec *spec) {
    return arena_printf(arena, "%s%s, scraped from port %s at %s", spec->scrape.rate ? "the rate of " : "",
                        spec->scrape.metric, spec->scrape.port, spec->scrape.path);
}

const struct load_source load_source_scrape = {.name = "scrape",
                                               .failure = "ScrapeFailed",
                                               .reads_pods = true,
                                               .interval = TIME_SECOND,
                                               .is_named = is_named,
                                               .check = check,
                                               .describe = describe,
                                               .read = read_load,
                                               .forget = forget};
