#include "kube/scale_guard.h"

#include "kube/resource.h"

void scale_guard_note_reset(struct scale_guard *guard, const char *manager, int64_t now) {
    bool ours = text_equal(manager, KUBE_FIELD_MANAGER) || text_equal(manager, KUBE_FORMER_FIELD_MANAGER);
    guard->reset_at = ours ? 0 : now;
    if (!ours) guard->manager = short_printf("%s", text_or(manager, SCALE_UNNAMED_MANAGER));
}

static bool is_recent(int64_t moment, int64_t now) { return moment && now - moment < SCALE_RESTORE_PERIOD; }

bool scale_guard_is_spent(const struct scale_guard *guard, int64_t now) { return is_recent(guard->restores[0], now); }

bool scale_guard_allows(const struct scale_guard *guard, int64_t now) {
    return !guard->reset_at || !scale_guard_is_spent(guard, now);
}

void scale_guard_note_write(struct scale_guard *guard, int64_t now) {
    if (!guard->reset_at) return;
    guard->reset_at = 0;
    scale_guard_add_restore(guard, now);
}

void scale_guard_add_restore(struct scale_guard *guard, int64_t time) {
    memmove(guard->restores, guard->restores + 1, sizeof guard->restores - sizeof guard->restores[0]);
    guard->restores[SCALE_MAX_RESTORES - 1] = time;
}
