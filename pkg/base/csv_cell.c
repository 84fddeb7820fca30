/* Cells that hold nothing, and cells that we write. */
#include <ctype.h>

#include "base/csv.h"

bool csv_is_missing(const struct csv *row, size_t column) {
    static const char *const words[] = {"", "-", "nan", "null", "none", "na", "n/a", "#n/a"};
    struct str cell = row->cells[column];
    if (cell.len && isdigit((unsigned char)cell.ptr[0])) return false;
    for (size_t i = 0; i < COUNT(words); i++)
        if (str_is_nocase(cell, words[i])) return true;
    return false;
}

void csv_add_cell(struct buf *out, struct str text) {
    double number;
    struct str start = str_trim(text);
    bool is_formula = start.len && strchr("=+-@", start.ptr[0]) && !str_to_double(text, &number);
    bool needs_quotes = false;
    for (size_t i = 0; i < text.len; i++) needs_quotes |= strchr(",;\"\t\r\n", text.ptr[i]) != NULL;
    if (needs_quotes) buf_add_char(out, '"');
    if (is_formula) buf_add_char(out, '\'');
    for (size_t i = 0; i < text.len; i++) {
        if (text.ptr[i] == '"') buf_add_char(out, '"');
        buf_add_char(out, text.ptr[i]);
    }
    if (needs_quotes) buf_add_char(out, '"');
}
