/* Numbers and quantities in CSV cells. */
#include <ctype.h>

#include "base/csv_spelling.h"

enum { GROUP_DIGITS = 3, MARKS = CSV_DECIMAL_POINT | CSV_DECIMAL_COMMA };

/* What only ever stands between thousands: spaces of three widths, and the Swiss apostrophe. */
static const char *const gaps[] = {" ", "\xC2\xA0", "\xE2\x80\xAF", "'", "\xE2\x80\x99"};

static bool take_gap(struct str *text) {
    for (size_t i = 0; i < COUNT(gaps); i++)
        if (str_strip_prefix(text, gaps[i])) return true;
    return false;
}

/* The cell without thousands marks or a space before its unit, and with a decimal point. It is empty if the cell cannot
 * be read with this decimal mark. */
static struct short_text respell(struct str cell, unsigned mark) {
    struct short_text none = {""};
    const char *decimal = mark == CSV_DECIMAL_POINT ? "." : ",", *thousands = mark == CSV_DECIMAL_POINT ? "," : ".";
    if (cell.len >= sizeof none.text) return none;
    struct str digits = str_take_all_of(&cell, DIGITS);
    bool may_group = digits.len && digits.len <= GROUP_DIGITS && *digits.ptr != '0';
    struct short_text plain = short_printf("%.*s", STR_ARG(digits));
    for (struct str rest = cell; may_group && (str_strip_prefix(&rest, thousands) || take_gap(&rest)); cell = rest) {
        if ((digits = str_take_all_of(&rest, DIGITS)).len != GROUP_DIGITS) break;
        plain = short_printf("%s%.*s", plain.text, STR_ARG(digits));
    }
    if (str_strip_prefix(&cell, decimal)) {
        digits = str_take_all_of(&cell, DIGITS);
        plain = short_printf("%s.%.*s", plain.text, STR_ARG(digits));
    }
    take_gap(&cell);
    if (cell.len && (!isalpha((unsigned char)*cell.ptr) || memchr(cell.ptr, '.', cell.len))) return none;
    return short_printf("%s%.*s", plain.text, STR_ARG(cell));
}

/* MARKS if the cell means one number with each. */
static unsigned possible_marks(struct str cell) {
    struct short_text point = respell(cell, CSV_DECIMAL_POINT), comma = respell(cell, CSV_DECIMAL_COMMA);
    if (text_equal(point.text, comma.text)) return 0;
    return (*point.text ? CSV_DECIMAL_POINT : 0) | (*comma.text ? CSV_DECIMAL_COMMA : 0);
}

static struct str without_currency(struct str cell) {
    static const char *const signs[] = {"$", "€", "£", "¥"};
    for (size_t i = 0; i < COUNT(signs); i++)
        if (str_strip_prefix(&cell, signs[i]) || str_strip_suffix(&cell, signs[i])) {
            take_gap(&cell);
            return str_trim(cell);
        }
    return cell;
}

unsigned csv_number_spelling(struct str cell) {
    bool has_mark = memchr(cell.ptr, '.', cell.len) || memchr(cell.ptr, ',', cell.len);
    if (has_mark) cell = without_currency(cell);
    return has_mark && isdigit((unsigned char)*cell.ptr) ? possible_marks(cell) % MARKS : 0;
}

/* Nearly every cell is a number as programs write it, and is read as it stands. */
static bool is_beyond_doubt(const struct csv *row, size_t column) {
    unsigned known = row->doubts->shown[column] | row->doubts->assumed[column];
    if (known) return !(known & CSV_DECIMAL_COMMA);
    struct str cell = row->cells[column];
    for (size_t i = 0; i < cell.len; i++)
        if (cell.ptr[i] == '.') return false;
    return true;
}

static bool respell_cell(const struct csv *row, size_t column, struct short_text *plain, struct error *err) {
    struct str cell = row->cells[column];
    unsigned mark = possible_marks(cell);
    if (mark == MARKS) {
        bool has_point = memchr(cell.ptr, '.', cell.len) != NULL;
        mark = csv_choose_spelling(row, column, MARKS, has_point ? CSV_SHORT_SURVEY_BYTES : CSV_SURVEY_BYTES);
        if (!mark && (!has_point || !csv_is_surveyed(row)))
            return csv_refuse_cell(row, column,
                                   "may have a decimal comma or a thousands mark, and no other row shows which; write "
                                   "numbers with a decimal point and no thousands separators",
                                   err);
        if (!mark) row->doubts->assumed[column] |= mark = CSV_DECIMAL_POINT;
    } else if (mark && !csv_note_spelling(row, column, mark, MARKS - mark, err)) {
        return false;
    }
    *plain = respell(cell, mark ? mark : CSV_DECIMAL_POINT);
    return true;
}

/* What respell leaves empty may yet be a number, as with a sign or many digits. */
static struct str plain_or_cell(const struct csv *row, size_t column, const struct short_text *plain) {
    return *plain->text ? str_of(plain->text) : row->cells[column];
}

bool csv_number(const struct csv *row, size_t column, double *value, struct error *err) {
    struct short_text plain;
    if (is_beyond_doubt(row, column) && str_to_double(row->cells[column], value)) return true;
    return respell_cell(row, column, &plain, err) && (str_to_double(plain_or_cell(row, column, &plain), value) ||
                                                      csv_refuse_cell(row, column, "is not a number", err));
}

bool csv_money(const struct csv *row, size_t column, double *value, struct error *err) {
    struct csv bare = *row;
    bare.cells[column] = without_currency(row->cells[column]);
    return csv_number(&bare, column, value, err);
}

/* The suffix of a quantity for a unit's name, or NULL. */
static const char *suffix_of(enum resource resource, const char *unit) {
    static const struct {
        enum resource resource;
        const char *suffix, *names;
    } units[] = {{RESOURCE_CPU, "", "core,cores,cpu,cpus,vcpu,vcpus"},
                 {RESOURCE_CPU, "m", "m,millicore,millicores,mcores,mcpu,millicpu"},
                 {RESOURCE_MEMORY, "", "b,byte,bytes"},
                 {RESOURCE_MEMORY, "Ki", "ki,kib"},
                 {RESOURCE_MEMORY, "Mi", "mi,mib"},
                 {RESOURCE_MEMORY, "Gi", "gi,gib"},
                 {RESOURCE_MEMORY, "k", "k,kb"},
                 {RESOURCE_MEMORY, "M", "m,mb"},
                 {RESOURCE_MEMORY, "G", "g,gb"}};
    for (size_t i = 0; i < COUNT(units); i++)
        if (units[i].resource == resource && list_contains(units[i].names, unit)) return units[i].suffix;
    return *unit ? NULL : "";
}

/* A bare number takes its column's suffix, and a unit such as GiB gives way to its own. A single letter stays as it is,
 * since m and M differ. */
static struct short_text with_suffix(enum resource resource, const char *plain, const char *column_suffix) {
    struct str unit = str_of(plain), number = str_take_all_of(&unit, DIGITS ".");
    if (!number.len) return short_printf("%s", plain);
    const char *suffix = unit.len > 1 || str_is(unit, "B") ? suffix_of(resource, csv_lower_word(unit).text) : NULL;
    if (suffix) return short_printf("%.*s%s", STR_ARG(number), suffix);
    double bare;
    if (!*column_suffix || !str_to_double(str_of(plain), &bare)) return short_printf("%s", plain);
    /* A quantity cannot have both an exponent and a suffix. */
    return unit.len ? short_printf("%.9f%s", bare, column_suffix) : short_printf("%s%s", plain, column_suffix);
}

bool csv_amount(const struct csv *row, size_t column, enum resource resource, int64_t *amount, struct error *err) {
    const char *unit = row->units[column].text;
    if (!*unit && is_beyond_doubt(row, column) && amount_parse(resource, row->cells[column], amount)) return true;
    const char *suffix = suffix_of(resource, unit);
    if (!suffix)
        return csv_refuse_unit(row, column, resource == RESOURCE_CPU ? "cores or millicores" : "bytes, MiB or GiB",
                               err);
    struct short_text plain;
    if (!respell_cell(row, column, &plain, err)) return false;
    plain = with_suffix(resource, plain.text, suffix);
    return amount_parse(resource, plain_or_cell(row, column, &plain), amount) ||
           csv_refuse_cell(row, column,
                           resource == RESOURCE_CPU ? "is not a quantity of cores, such as 0.25 or 250m"
                                                    : "is not a quantity of bytes, such as 314572800 or 300Mi",
                           err);
}
