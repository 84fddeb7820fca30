#include "base/csv_spelling.h"

#include <ctype.h>

enum { MAX_SHOWN = 60 };

struct short_text csv_lower_word(struct str cell) {
    str_take_all_of(&cell, "([");
    while (str_strip_suffix(&cell, ")") || str_strip_suffix(&cell, "]") || str_strip_suffix(&cell, ":")) continue;
    struct short_text word = short_printf("%.*s", STR_ARG(cell));
    for (char *c = word.text; *c; c++) *c = (char)tolower((unsigned char)*c);
    return word;
}

bool csv_refuse_cell(const struct csv *row, size_t column, const char *why, struct error *err) {
    struct str cell = row->cells[column];
    cell.len = MIN(cell.len, (size_t)MAX_SHOWN);
    return error_set(err, ERROR_INVALID, "%.*s \"%.*s\" %s", STR_ARG(row->names[column]), STR_ARG(cell), why);
}

bool csv_refuse_unit(const struct csv *row, size_t column, const char *known, struct error *err) {
    return error_set(err, ERROR_INVALID, "the file gives %.*s the unit \"%s\"; use %s", STR_ARG(row->names[column]),
                     row->units[column].text, known);
}

bool csv_note_spelling(const struct csv *row, size_t column, unsigned shown, unsigned rival, struct error *err) {
    row->doubts->shown[column] |= shown;
    return !(row->doubts->assumed[column] & rival) ||
           csv_refuse_cell(
               row, column,
               "is spelt otherwise than earlier rows, which leaves those in doubt; give the whole column one format",
               err);
}

static unsigned only_one(unsigned shown, unsigned pair) { return (shown & pair) == pair ? 0 : shown & pair; }

unsigned csv_choose_spelling(const struct csv *row, size_t column, unsigned pair, size_t reach) {
    struct csv_doubts *doubts = row->doubts;
    unsigned shown = doubts->shown[column] & pair;
    if (!shown && doubts->surveyed[column] < reach) {
        doubts->is_surveying = true;
        doubts->survey = (struct csv_survey){.column = column, .pair = pair, .reach = reach};
        return 0;
    }
    /* One program wrote all columns, so the others speak for one that shows nothing. */
    for (size_t other = 0; !(doubts->shown[column] & pair) && other < row->column_count; other++)
        shown |= doubts->shown[other];
    doubts->assumed[column] |= only_one(shown, pair);
    return only_one(shown, pair);
}
