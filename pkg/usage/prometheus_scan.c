#include "usage/prometheus_scan.h"

#include "net/url.h"

enum { MAX_TIMEOUTS = 2, MAX_UNREACHED = 2, OTHER_PARAMETERS_BYTES = 100 };

bool scan_fits_request(const char *text) {
    struct buf encoded = {0};
    url_add_encoded(&encoded, str_of(text));
    bool fits = encoded.len + OTHER_PARAMETERS_BYTES <= PROMETHEUS_LONGEST_GET;
    buf_release(&encoded);
    return fits;
}

struct str scan_pod_key(struct history_scan *scan, const char *namespace, const char *pod) {
    buf_truncate(&scan->key, 0);
    buf_printf(&scan->key, "%s/%s", namespace, pod);
    return buf_str(&scan->key);
}

bool scan_ask(struct history_scan *scan, prometheus_sender *send, struct prometheus_query *query, struct error *err) {
    const struct history_reader *reader = scan->reader;
    bool ok = prometheus_retry(scan->prometheus, send, query, &scan->retries, err);
    scan->timeouts = !ok && err->kind == ERROR_TIMEOUT ? scan->timeouts + 1 : 0;
    if (!ok && !err->http_status) return false;
    scan->unreached = 0;
    reader->progress(reader->context, scan->pods_done, scan->pods.len);
    return ok && (!query->partial ||
                  error_set(err, ERROR_UNAVAILABLE, "Prometheus at %s could reach only part of its data; try again",
                            prometheus_address(scan->prometheus)));
}

enum prometheus_remedy scan_remedy(const struct history_scan *scan, const struct error *err) {
    enum prometheus_remedy remedy = prometheus_remedy_for(err);
    return remedy == REMEDY_WAIT || scan->timeouts > MAX_TIMEOUTS ? REMEDY_NONE : remedy;
}

void scan_note_failure(struct history_scan *scan, const struct error *err) {
    if (!scan->reader->failure.kind) scan->reader->failure = *err;
}

void scan_give_up(struct history_scan *scan, const char *namespace, const struct error *err) {
    scan_note_failure(scan, err);
    map_put(&scan->lost_namespaces, namespace, scan);
    if (err->kind == ERROR_NETWORK || err->kind == ERROR_TIMEOUT) scan->unreached++;
    scan->is_abandoned |=
        scan->unreached > MAX_UNREACHED || err->kind == ERROR_STOPPED || err->kind == ERROR_UNAUTHORIZED;
}

bool scan_has_given_up(const struct history_scan *scan, const char *namespace) {
    return scan->is_abandoned || map_get(&scan->lost_namespaces, namespace);
}
