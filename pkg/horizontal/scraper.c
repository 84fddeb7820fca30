#include "horizontal/scraper.h"

#include <math.h>
#include <stdatomic.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/task.h"
#include "horizontal/probe.h"

/* Over all scrapers, so that many policies leave descriptors for the API and for waking. */
enum { MAX_KEPT_CONNECTIONS = 256, MAX_SLOTS = MAX_SAMPLE + 1 };
static atomic_int kept_connections;

struct slot {
    struct probe probe;
    const struct endpoint *endpoint; /* NULL once the slot has nothing more to do */
    int64_t deadline;
};

struct round {
    const struct scrape_request *request;
    struct series_selector selector;
    struct scraper *before, after;
    size_t *order, tried;
    struct slot slots[MAX_SLOTS];
    size_t slot_count;
    double sum;
    size_t values;
    struct error *err; /* the last failure */
};

static struct scraped_pod *find_pod(struct scraper *scraper, const struct endpoint *endpoint) {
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

void scraper_release(struct scraper *scraper) {
    for (size_t i = 0; i < scraper->len; i++) drop_connection(&scraper->pods[i]);
    scraper->len = 0;
}

/* A rate needs two readings of one pod, so a counter's sample keeps the pods of the last round at its front. */
static size_t *choose_order(const struct round *round) {
    const struct endpoints *endpoints = &round->request->endpoints;
    size_t *order = heap_alloc(sizeof(size_t) * endpoints->len);
    bool *settled = heap_alloc(sizeof(bool) * endpoints->len);
    for (size_t i = 0; i < endpoints->len; i++)
        settled[i] = endpoints->items[i].started < round->request->settled_before;
    sample_order(order, settled, endpoints->len, random_below);
    free(settled);
    for (size_t i = 0, front = 0; round->request->spec->rate && i < endpoints->len; i++) {
        size_t index = order[i];
        if (!find_pod(round->before, &endpoints->items[index])) continue;
        memmove(order + front + 1, order + front, sizeof(size_t) * (i - front));
        order[front++] = index;
    }
    return order;
}

static void give_up(struct round *round, struct slot *slot) {
    error_prefix(round->err, "pod at %s, port %d", address_text(&slot->endpoint->address).text,
                 address_port(&slot->endpoint->address));
    probe_release(&slot->probe);
}

static void start_next_pod(struct round *round, struct slot *slot) {
    const struct scrape_request *request = round->request;
    for (int64_t now; round->tried < request->endpoints.len && (now = clock_now()) < request->deadline;) {
        slot->endpoint = &request->endpoints.items[round->order[round->tried++]];
        /* A pod that hangs leaves time for its replacement. */
        bool has_spare = request->endpoints.len > MAX(round->tried, round->slot_count);
        slot->deadline = has_spare ? (now + request->deadline) / 2 : request->deadline;
        probe_start(&slot->probe, &slot->endpoint->address, take_connection(find_pod(round->before, slot->endpoint)),
                    request->spec->path, &round->selector, round->err);
        if (slot->probe.state != PROBE_FAILED) return;
        give_up(round, slot);
    }
    slot->endpoint = NULL;
}

static void take_result(struct round *round, struct slot *slot) {
    struct scraped_pod *pod = &round->after.pods[round->after.len++];
    *pod = (struct scraped_pod){*slot->endpoint, -1, slot->probe.metric.sum, clock_seconds()};
    if (slot->probe.fd >= 0 && kept_connections < MAX_KEPT_CONNECTIONS) {
        kept_connections++;
        pod->fd = slot->probe.fd;
        slot->probe.fd = -1;
    }
    const struct scraped_pod *earlier = find_pod(round->before, slot->endpoint);
    bool rate = round->request->spec->rate;
    if (!rate || earlier) {
        round->sum += rate ? counter_rate(earlier->value, pod->value, pod->read_at - earlier->read_at) : pod->value;
        round->values++;
    }
    probe_release(&slot->probe);
    slot->endpoint = NULL;
}

static void serve_slot(struct round *round, struct slot *slot, bool ready) {
    if (ready) probe_advance(&slot->probe, round->err);
    if (slot->probe.state == PROBE_DONE) {
        take_result(round, slot);
        return;
    }
    if (slot->probe.state != PROBE_FAILED) {
        if (clock_now() < slot->deadline && !task_stopping()) return;
        error_fill(round->err, ERROR_TIMEOUT, "no whole answer within load-timeout");
    }
    give_up(round, slot);
    start_next_pod(round, slot);
}

/* Returns false when no slot has anything to wait for. */
static bool poll_slots(struct round *round) {
    struct pollfd fds[MAX_SLOTS + TASK_POLL_SPARE];
    int64_t deadline = TIME_NEVER;
    for (size_t i = 0; i < round->slot_count; i++) {
        const struct slot *slot = &round->slots[i];
        fds[i] = (struct pollfd){.fd = slot->endpoint ? slot->probe.fd : -1, .events = probe_events(&slot->probe)};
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

bool scraper_read(struct scraper *scraper, const struct scrape_request *request, double *load, struct error *err) {
    size_t pods = request->endpoints.len, needed = sample_size(pods);
    struct round round = {.request = request,
                          .before = scraper,
                          .slot_count = MIN(pods, needed + (request->spec->rate ? 1 : 0)),
                          .err = err};
    if (!series_selector_parse(str_of(request->spec->metric), &round.selector, err)) return false;
    error_fill(err, ERROR_TIMEOUT, "load-timeout passed before a pod could be asked");
    round.order = choose_order(&round);
    for (size_t i = 0; i < round.slot_count; i++) start_next_pod(&round, &round.slots[i]);
    while (poll_slots(&round)) continue;
    free(round.order);

    scraper_release(scraper);
    *scraper = round.after;
    if (scraper->len > needed && pods > round.slot_count) forget_one_pod(scraper);
    if (round.after.len < needed)
        return error_wrap(err, "%zu of the %zu pods needed answered", round.after.len, needed);
    *load = round.values ? round.sum / (double)round.values * (double)pods : NAN;
    return true;
}
