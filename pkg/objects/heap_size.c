#include "objects/heap_size.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>

#include "json/json.h"

/* All three runtimes count in powers of 1,024, and the first letter of the unit says which. */
static double bytes_at(const char *text, double bare_unit) {
    static const char units[] = "kmgt";
    size_t digits = strspn(text, DIGITS);
    int64_t number;
    if (!str_to_int((struct str){text, digits}, &number)) return 0;
    const char *unit = text[digits] ? strchr(units, tolower((unsigned char)text[digits])) : NULL;
    return (double)number * (unit ? pow(KIB, (double)(unit - units + 1)) : bare_unit);
}

/* `next` is the following argument, which may hold the value. */
static double declared_in(const char *text, const char *next) {
    static const struct {
        const char *flag;
        double bare_unit;
    } flags[] = {
        {"-Xmx", 1},
        {"-Xms", 1},
        {"-XX:MaxHeapSize", 1},
        {"GOMEMLIMIT", 1},
        {"--max-old-space-size", MIB},
        {"--max_old_space_size", MIB},
    };
    double most = 0;
    for (size_t i = 0; i < COUNT(flags) && strpbrk(text, "-="); i++) {
        for (const char *at = text; (at = strstr(at, flags[i].flag));) {
            at += strlen(flags[i].flag);
            most = fmax(most, bytes_at(*at ? at + strspn(at, "= \"'") : next, flags[i].bare_unit));
        }
    }
    return most;
}

static double declared_among(const struct json *words) {
    double most = 0;
    JSON_EACH (word, words) most = fmax(most, declared_in(word->text, json_text(word->next, "")));
    return most;
}

uint32_t heap_size_decode(const struct json *container) {
    double most = fmax(declared_among(json_get(container, "command")), declared_among(json_get(container, "args")));
    JSON_EACH (variable, json_get(container, "env")) {
        const char *value = json_text(variable, "value");
        bool is_go = text_equal(json_text(variable, "name"), "GOMEMLIMIT");
        most = fmax(most, is_go ? bytes_at(value, 1) : declared_in(value, ""));
    }
    return (uint32_t)fmin(ceil(most / MIB), UINT32_MAX);
}
