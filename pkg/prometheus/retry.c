#include "prometheus/retry.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/task.h"
#include "net/http_parser.h"

enum { MAX_RETRIES = 5, MAX_RETRIES_UNREACHED = 2 };
enum { CONTENT_TOO_LARGE = 413, URI_TOO_LONG = 414, HEADERS_TOO_LARGE = 431, GATEWAY_TIMEOUT = 504 };
#define FIRST_WAIT (TIME_SECOND / 4)
#define LONGEST_WAIT TIME_MINUTE

static bool says_any(const struct error *err, const char *phrases) {
    for (struct str rest = str_of(phrases), phrase; str_next(&rest, ',', &phrase);)
        if (memmem(err->message, strlen(err->message), phrase.ptr, phrase.len)) return true;
    return false;
}

/* Each server words its limits differently, and the service proxy cuts the words short. So any refusal of a well-formed
 * query is taken for a limit. */
enum prometheus_remedy prometheus_remedy_for(const struct error *err) {
    int status = err->http_status;
    if (err->kind == ERROR_BUSY || err->kind == ERROR_NETWORK) return REMEDY_WAIT;
    if (says_any(err, "parse error,error parsing,cannot parse")) return REMEDY_NONE;
    if (status && says_any(err, "time range exceeds,query length,points per time,too many points,maxPointsPer"))
        return REMEDY_SHORTER_RANGE;
    if (err->kind == ERROR_TIMEOUT || status == HTTP_BAD_REQUEST || status == HTTP_UNPROCESSABLE ||
        status == CONTENT_TOO_LARGE || status == URI_TOO_LONG || status == HEADERS_TOO_LARGE ||
        status == GATEWAY_TIMEOUT)
        return REMEDY_FEWER_SERIES;
    if (err->kind != ERROR_UNAVAILABLE) return REMEDY_NONE;
    return says_any(err, " exceed,query timed out,too many samples,larger than max,err-mimir-max") ? REMEDY_FEWER_SERIES
                                                                                                   : REMEDY_WAIT;
}

bool prometheus_retry(struct prometheus *prometheus, prometheus_sender *send, struct prometheus_query *query,
                      struct prometheus_retries *retries, struct error *err) {
    while (!send(prometheus, query, err)) {
        /* An address that has never answered is more likely wrong than busy. */
        int most = retries->has_answered || err->http_status ? MAX_RETRIES : MAX_RETRIES_UNREACHED;
        if (prometheus_remedy_for(err) != REMEDY_WAIT || retries->spent >= most || query->retry_after > LONGEST_WAIT)
            return false;
        int64_t backoff = backoff_delay(retries->spent++, FIRST_WAIT, LONGEST_WAIT);
        log_debug("trying again: %s", err->message);
        if (!task_pause(MAX(backoff, query->retry_after), TIME_NEVER, err)) return false;
    }
    *retries = (struct prometheus_retries){.has_answered = true};
    return true;
}
