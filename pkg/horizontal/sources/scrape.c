/* Load as a metric that the pods expose: the mean of a sample of the ready pods, times their number. */
#include <ctype.h>
#include <stdatomic.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/task.h"
#include "horizontal/sources/pod_request.h"
#include "horizontal/sources/sources.h"
#include "model/replicas/sampling.h"

/* Over all scrapers, so that many policies leave descriptors for the API and for waking. */
enum { MAX_KEPT_CONNECTIONS = 256, MAX_SLOTS = MAX_SAMPLE + 1 };
static atomic_int kept_connections;

/* A pod of the last round. */
struct scraped_pod {
    struct scrape_endpoint endpoint;
    int fd; /* a kept connection, or -1 */
    double value, read_at;
};

/* The memory between rounds. A counter's sample takes in one more pod each round. */
struct scraper {
    struct scraped_pod pods[MAX_SAMPLE + 1];
    size_t len;
};

struct scrape_slot {
    struct pod_request http;
    const struct scrape_endpoint *endpoint; /* NULL once the slot has nothing more to do */
    int64_t deadline;
};

struct scrape_round {
    const struct load_reading *reading;
    struct series_selector selector;
    struct scraper *before, after;
    size_t *order, tried;
    struct scrape_slot slots[MAX_SLOTS];
    size_t slot_count;
    double sum;
    size_t values;
    struct error *err; /* the last failure */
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
static size_t *choose_order(const struct scrape_round *round) {
    const struct scrape_endpoints *endpoints = &round->reading->endpoints;
    size_t *order = heap_alloc(sizeof(size_t) * endpoints->len);
    bool *settled = heap_alloc(sizeof(bool) * endpoints->len);
    for (size_t i = 0; i < endpoints->len; i++)
        settled[i] = endpoints->items[i].started < round->reading->settled_before;
    sample_order(order, settled, endpoints->len, random_below);
    free(settled);
    for (size_t i = 0, front = 0; round->reading->spec->scrape.rate && i < endpoints->len; i++) {
        size_t index = order[i];
        if (!find_pod(round->before, &endpoints->items[index])) continue;
        memmove(order + front + 1, order + front, sizeof(size_t) * (i - front));
        order[front++] = index;
    }
    return order;
}

static void give_up(struct scrape_round *round, struct scrape_slot *slot) {
    error_prefix(round->err, "pod at %s, port %d", address_text(&slot->endpoint->address).text,
                 address_port(&slot->endpoint->address));
    pod_request_release(&slot->http);
}

static void start_next_pod(struct scrape_round *round, struct scrape_slot *slot) {
    const struct load_reading *reading = round->reading;
    for (int64_t now; round->tried < reading->endpoints.len && (now = clock_now()) < reading->deadline;) {
        slot->endpoint = &reading->endpoints.items[round->order[round->tried++]];
        /* A pod that hangs leaves time for its replacement. */
        bool has_spare = reading->endpoints.len > MAX(round->tried, round->slot_count);
        slot->deadline = has_spare ? (now + reading->deadline) / 2 : reading->deadline;
        pod_request_start(&slot->http, &slot->endpoint->address,
                          take_connection(find_pod(round->before, slot->endpoint)), reading->spec->scrape.path,
                          &round->selector, round->err);
        if (slot->http.state != POD_REQUEST_FAILED) return;
        give_up(round, slot);
    }
    slot->endpoint = NULL;
}

static void take_result(struct scrape_round *round, struct scrape_slot *slot) {
    struct scraped_pod *pod = &round->after.pods[round->after.len++];
    *pod = (struct scraped_pod){
        .endpoint = *slot->endpoint, .fd = -1, .value = slot->http.metric.sum, .read_at = clock_seconds()};
    if (slot->http.fd >= 0 && kept_connections < MAX_KEPT_CONNECTIONS) {
        kept_connections++;
        pod->fd = slot->http.fd;
        slot->http.fd = -1;
    }
    const struct scraped_pod *earlier = find_pod(round->before, slot->endpoint);
    bool rate = round->reading->spec->scrape.rate;
    if (!rate || earlier) {
        round->sum += rate ? counter_rate(earlier->value, pod->value, pod->read_at - earlier->read_at) : pod->value;
        round->values++;
    }
    pod_request_release(&slot->http);
    slot->endpoint = NULL;
}

static void serve_slot(struct scrape_round *round, struct scrape_slot *slot, bool ready) {
    if (ready) pod_request_advance(&slot->http, round->err);
    if (slot->http.state == POD_REQUEST_DONE) {
        take_result(round, slot);
        return;
    }
    if (slot->http.state != POD_REQUEST_FAILED) {
        if (clock_now() < slot->deadline && !task_stopping()) return;
        error_fill(round->err, ERROR_TIMEOUT, "no whole answer within load-timeout");
    }
    give_up(round, slot);
    start_next_pod(round, slot);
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
    if (task_poll(fds, round->slot_count, deadline, false) == WAIT_STOPPED) round->tried = SIZE_MAX;
    for (size_t i = 0; i < round->slot_count; i++)
        if (round->slots[i].endpoint) serve_slot(round, &round->slots[i], fds[i].revents != 0);
    return true;
}

/* Makes room for a new pod in a counter's next sample. */
static void forget_one_pod(struct scraper *scraper) {
    struct scraped_pod *pod = &scraper->pods[random_below(scraper->len)];
    drop_connection(pod);
    *pod = scraper->pods[--scraper->len];
}

/* A pod that fails is replaced by another. The reading fails if too few answer. */
static bool read_load(struct load_reading *reading, struct error *err) {
    if (!reading->memory) reading->memory = HEAP_NEW(struct scraper);
    struct scraper *scraper = reading->memory;
    size_t pods = reading->endpoints.len, needed = sample_size(pods);
    struct scrape_round round = {.reading = reading,
                                 .before = scraper,
                                 .slot_count = MIN(pods, needed + (reading->spec->scrape.rate ? 1 : 0)),
                                 .err = err};
    if (!series_selector_parse(str_of(reading->spec->scrape.metric), &round.selector, err)) return false;
    error_fill(err, ERROR_TIMEOUT, "load-timeout passed before a pod could be asked");
    round.order = choose_order(&round);
    for (size_t i = 0; i < round.slot_count; i++) start_next_pod(&round, &round.slots[i]);
    while (poll_slots(&round)) continue;
    free(round.order);

    drop_connections(scraper);
    *scraper = round.after;
    if (scraper->len > needed && pods > round.slot_count) forget_one_pod(scraper);
    if (round.after.len < needed)
        return error_wrap(err, "%zu of the %zu pods needed answered", round.after.len, needed);
    reading->needs_another = round.values == 0;
    if (round.values) reading->load = round.sum / (double)round.values * (double)pods;
    return true;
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
                                               .is_named = is_named,
                                               .check = check,
                                               .describe = describe,
                                               .read = read_load,
                                               .forget = forget};
