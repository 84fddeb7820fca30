/* Quantities, times, durations and URLs read back the same from the text that we write for them. */
#include "base/quantity.h"
#include "base/timestamp.h"
#include "fuzz.h"
#include "net/proxy.h"

static void fuzz(struct arena *arena, struct str input, struct error *err) {
    int64_t value, again;
    RESOURCE_EACH (r) {
        if (!amount_parse(r, input, &value)) continue;
        MUST(amount_parse(r, str_of(amount_text(r, value).text), &again) && again == value);
        MUST(amount_parse(r, str_of(amount_rounded_text(r, value).text), &again) && again >= value);
    }
    if (duration_parse(input, &value))
        MUST(duration_parse(str_of(duration_text(value).text), &again) && again == value);
    if (timestamp_parse(input, &value) && value >= 0 &&
        timestamp_parse(str_of(timestamp_micro_text(value).text), &again))
        MUST(again == value);
    struct url url, shown;
    const char *text = arena_str(arena, input);
    if (!url_parse(arena, text, "http", &url, err)) return;
    proxy_exempts(url.query, &url);
    if (url_parse(arena, url_text(arena, &url), NULL, &shown, err))
        MUST(text_equal(url.host, shown.host) && url.port == shown.port && !*shown.userinfo);
}
