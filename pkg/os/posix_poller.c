/* The poller on poll(2). Each wait costs as much as there are sockets, which suits a laptop. */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "os/os.h"

struct entry {
    void *owner; /* NULL if the descriptor is not watched */
    unsigned interest;
    bool is_muted;   /* It has no interest, and its hang-up has been told. */
    bool is_in_wait; /* Events of the last wait are its own, and not those of an earlier holder of its number. */
};

struct os_poller {
    int changed; /* An event that ends a wait, when another thread adds to what it should be for. */
    struct pollfd *waited;
    size_t waited_count, waited_room;

    pthread_mutex_t lock;  /* guards the rest */
    struct entry *entries; /* by descriptor */
    size_t entry_count;
    bool is_waiting;
};

struct os_poller *os_poller_open(void) {
    struct os_poller *poller = malloc(sizeof *poller);
    if (poller) *poller = (struct os_poller){.changed = os_event_open(), .lock = PTHREAD_MUTEX_INITIALIZER};
    if (!poller || poller->changed >= 0) return poller;
    free(poller);
    return NULL;
}

void os_poller_close(struct os_poller *poller) {
    os_event_close(poller->changed);
    free(poller->entries);
    free(poller->waited);
    free(poller);
}

static bool make_room(struct os_poller *poller, size_t fd) {
    if (fd < poller->entry_count) return true;
    size_t count = 2 * fd + 1;
    struct entry *entries = realloc(poller->entries, count * sizeof *entries);
    if (!entries) return false;
    memset(entries + poller->entry_count, 0, (count - poller->entry_count) * sizeof *entries);
    poller->entries = entries;
    poller->entry_count = count;
    return true;
}

static bool set_entry(struct os_poller *poller, int fd, unsigned interest, void *owner) {
    pthread_mutex_lock(&poller->lock);
    bool ok = make_room(poller, (size_t)fd);
    if (ok) poller->entries[fd] = (struct entry){.owner = owner, .interest = interest};
    if (poller->is_waiting) os_event_set(poller->changed);
    pthread_mutex_unlock(&poller->lock);
    return ok;
}

bool os_poller_add(struct os_poller *poller, int fd, unsigned interest, void *owner) {
    return set_entry(poller, fd, interest, owner);
}
bool os_poller_change(struct os_poller *poller, int fd, unsigned interest, void *owner) {
    return set_entry(poller, fd, interest, owner);
}
void os_poller_remove(struct os_poller *poller, int fd) { set_entry(poller, fd, 0, NULL); }

struct pollfd *os_poller_descriptors(struct os_poller *poller, size_t *count) {
    pthread_mutex_lock(&poller->lock);
    size_t room = 1 + poller->entry_count + OS_POLLER_SPARE;
    if (room > poller->waited_room)
        poller->waited = realloc(poller->waited, (poller->waited_room = room) * sizeof *poller->waited);
    if (!poller->waited) abort();
    poller->waited[0] = (struct pollfd){.fd = poller->changed, .events = POLLIN};
    *count = 1;
    for (size_t fd = 0; fd < poller->entry_count; fd++) {
        struct entry *entry = &poller->entries[fd];
        entry->is_in_wait = entry->owner && !entry->is_muted;
        if (entry->is_in_wait)
            poller->waited[(*count)++] = (struct pollfd){.fd = (int)fd, .events = (short)entry->interest};
    }
    poller->waited_count = *count;
    poller->is_waiting = true;
    pthread_mutex_unlock(&poller->lock);
    return poller->waited;
}

void os_poller_ready(struct os_poller *poller, void (*handle)(void *owner, unsigned events)) {
    pthread_mutex_lock(&poller->lock);
    poller->is_waiting = false;
    if (poller->waited[0].revents) os_event_clear(poller->changed);
    for (const struct pollfd *waited = poller->waited + 1; waited < poller->waited + poller->waited_count; waited++) {
        struct entry *entry = &poller->entries[waited->fd];
        if (!waited->revents || !entry->is_in_wait) continue;
        entry->is_muted = !entry->interest;
        void *owner = entry->owner;
        pthread_mutex_unlock(&poller->lock);
        handle(owner, (unsigned)waited->revents);
        pthread_mutex_lock(&poller->lock);
    }
    pthread_mutex_unlock(&poller->lock);
}
