#include "usage/packed_readings.h"

#include "objects/vpa.h"

/* Each number is stored as its difference from the last, seven bits to a byte, with the sign in the lowest bit. */
enum { GROUP_BITS = 7, MORE = 1 << GROUP_BITS, LONGEST_READING = 30 };

static char *pack(char *at, int64_t difference) {
    uint64_t bits = difference < 0 ? (uint64_t)-difference * 2 - 1 : (uint64_t)difference * 2;
    for (; bits >= MORE; bits >>= GROUP_BITS) *at++ = (char)(bits | MORE);
    *at++ = (char)bits;
    return at;
}

static int64_t unpack(const char **at) {
    uint64_t bits = 0;
    unsigned char byte = MORE;
    for (int shift = 0; byte & MORE; shift += GROUP_BITS) {
        byte = (unsigned char)*(*at)++;
        bits |= (uint64_t)(byte & (MORE - 1)) << shift;
    }
    return bits & 1 ? -(int64_t)((bits + 1) / 2) : (int64_t)(bits / 2);
}

void packed_readings_add(struct packed_readings *readings, struct packed_reading reading) {
    struct buf *packed = &readings->packed;
    buf_reserve(packed, LONGEST_READING);
    char *at = pack(packed->ptr + packed->len, reading.time - readings->last.time);
    RESOURCE_EACH (r) {
        reading.amounts[r] = MIN(reading.amounts[r], AMOUNT_MAX);
        at = pack(at, reading.amounts[r] - readings->last.amounts[r]);
    }
    packed->len = (size_t)(at - packed->ptr);
    readings->last = reading;
    readings->count++;
}

static int compare_times(const void *left, const void *right) {
    const struct packed_reading *a = left, *b = right;
    return (a->time > b->time) - (a->time < b->time);
}

static struct packed_reading *unpack_sorted(const struct packed_readings *readings) {
    struct packed_reading *all = heap_resize(NULL, readings->count * sizeof *all), next = {0};
    const char *at = readings->packed.ptr;
    bool is_sorted = true;
    for (size_t i = 0; i < readings->count; i++) {
        int64_t elapsed = unpack(&at);
        is_sorted &= elapsed >= 0;
        next.time += elapsed;
        RESOURCE_EACH (r) next.amounts[r] += unpack(&at);
        all[i] = next;
    }
    if (!is_sorted) qsort(all, readings->count, sizeof *all, compare_times);
    return all;
}

size_t packed_readings_unpack(struct packed_readings *readings, struct arena *arena,
                              struct series series[RESOURCE_COUNT]) {
    struct packed_reading *all = unpack_sorted(readings);
    size_t clashes[RESOURCE_COUNT] = {0};
    RESOURCE_EACH (r) {
        struct sample *samples = ARENA_ARRAY(arena, struct sample, readings->count);
        size_t count = 0;
        for (size_t i = 0; i < readings->count; i++) {
            int64_t amount = all[i].amounts[r];
            if (amount == AMOUNT_UNSET) continue;
            if (count && samples[count - 1].time == all[i].time) {
                count--;
                clashes[r] += amount != samples[count].amount;
                amount = MAX(amount, samples[count].amount);
            }
            samples[count++] = (struct sample){.time = all[i].time, .amount = amount};
        }
        series[r].kind = (enum series_kind)r;
        series[r].samples = samples;
        series[r].count = count;
    }
    free(all);
    buf_release(&readings->packed);
    *readings = (struct packed_readings){0};
    return MAX(clashes[RESOURCE_CPU], clashes[RESOURCE_MEMORY]);
}
