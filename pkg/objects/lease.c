#include "objects/lease.h"

#include "json/json.h"

bool lease_decode(struct arena *arena, const struct json *object, void *record, UNUSED void *context) {
    struct lease *lease = record;
    const struct json *spec = json_get(object, "spec");
    lease->holder = json_copy(arena, spec, "holderIdentity");
    lease->duration = MIN(MAX(json_int(spec, "leaseDurationSeconds", 0), 0), INT32_MAX) * TIME_SECOND;
    lease->acquired = json_time(spec, "acquireTime");
    lease->renewed = json_time(spec, "renewTime");
    lease->transitions = json_int(spec, "leaseTransitions", 0);
    return true;
}
