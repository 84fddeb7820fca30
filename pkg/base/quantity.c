#include "base/quantity.h"

enum { MAX_QUANTITY_TEXT = 64, MAX_EXPONENT = 1000 };

const char *resource_name(enum resource resource) { return resource == RESOURCE_CPU ? "cpu" : "memory"; }

/* digits * 10^exponent * 2^shift, or a little more if `inexact`. */
struct decimal {
    uint64_t digits;
    int exponent, shift;
    bool inexact;
};

static bool take_number(struct str *text, struct decimal *number) {
    bool any_digit = false, in_fraction = false;
    for (; text->len; text->ptr++, text->len--) {
        unsigned digit = (unsigned)(*text->ptr - '0');
        if (*text->ptr == '.' && !in_fraction) {
            in_fraction = true;
            continue;
        }
        if (digit > 9) break;
        any_digit = true;
        if (number->digits < UINT64_C(1000000000000000000)) {
            number->digits = number->digits * 10 + digit;
            number->exponent -= in_fraction;
        } else {
            number->exponent += !in_fraction;
            number->inexact |= digit != 0;
        }
    }
    return any_digit;
}

static bool apply_suffix(struct str suffix, struct decimal *number) {
    static const char decimal_units[] = "num_kMGTPE", binary_units[] = "KMGTPE";
    if (!suffix.len) return true;
    char first = suffix.ptr[0];
    const char *unit;
    int64_t exponent;
    if (suffix.len == 1 && first && first != '_' && (unit = strchr(decimal_units, first))) {
        number->exponent += 3 * ((int)(unit - decimal_units) - 3);
    } else if (suffix.len == 2 && first && suffix.ptr[1] == 'i' && (unit = strchr(binary_units, first))) {
        number->shift = 10 * ((int)(unit - binary_units) + 1);
    } else if ((first == 'e' || first == 'E') && str_to_int((struct str){suffix.ptr + 1, suffix.len - 1}, &exponent)) {
        number->exponent += (int)MAX(-MAX_EXPONENT, MIN(exponent, MAX_EXPONENT));
    } else {
        return false;
    }
    return true;
}

static int64_t round_up(struct decimal number) {
    unsigned __int128 value = (unsigned __int128)number.digits << number.shift;
    for (; number.exponent > 0 && value && value <= INT64_MAX; number.exponent--) value *= 10;
    for (; number.exponent < 0 && value; number.exponent++) {
        number.inexact |= value % 10 != 0;
        value /= 10;
    }
    value += number.inexact;
    return value > INT64_MAX ? INT64_MAX : (int64_t)value;
}

static bool parse_scaled(struct str text, int exponent, int64_t *value) {
    if (!text.len || text.len > MAX_QUANTITY_TEXT) return false;
    bool negative = *text.ptr == '-';
    if (negative || *text.ptr == '+') text.ptr++, text.len--;
    struct decimal number = {.exponent = exponent};
    if (!take_number(&text, &number) || !apply_suffix(text, &number)) return false;
    *value = negative ? -round_up(number) : round_up(number);
    return true;
}

bool quantity_parse_milli(struct str text, int64_t *milli) { return parse_scaled(text, 3, milli); }

bool quantity_parse_whole(struct str text, int64_t *whole) { return parse_scaled(text, 0, whole); }

bool amount_parse(enum resource resource, struct str text, int64_t *amount) {
    int64_t parsed;
    if (!parse_scaled(text, resource == RESOURCE_CPU ? 3 : 0, &parsed) || parsed < 0) return false;
    *amount = parsed;
    return true;
}

struct short_text amount_text(enum resource resource, int64_t amount) {
    static const char *const suffixes[][7] = {{"m", "", "k", "M", "G", "T", "P"},
                                              {"", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"}};
    if (!amount) return short_printf("0");
    int64_t step = resource == RESOURCE_CPU ? 1000 : 1024;
    size_t unit = 0;
    for (; amount % step == 0 && unit + 1 < COUNT(suffixes[0]); unit++) amount /= step;
    return short_printf("%ld%s", amount, suffixes[resource][unit]);
}

static int64_t divide_up(int64_t amount, int64_t unit) { return amount / unit + (amount % unit > 0); }

struct short_text amount_rounded_text(enum resource resource, int64_t amount) {
    int64_t unit = resource == RESOURCE_CPU ? 1000 : GIB;
    if (amount < 10 * unit)
        return amount_text(resource, resource == RESOURCE_CPU ? amount : divide_up(amount, MIB) * MIB);
    int64_t tenths = amount / unit * 10 + divide_up(amount % unit * 10, unit);
    const char *suffix = resource == RESOURCE_CPU ? "" : "Gi";
    return tenths % 10 ? short_printf("%ld.%ld%s", tenths / 10, tenths % 10, suffix)
                       : short_printf("%ld%s", tenths / 10, suffix);
}
