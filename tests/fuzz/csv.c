/* A file gives the same rows however its bytes are cut. */
#include "base/csv.h"
#include "fuzz.h"

enum { TIME, VALUE, SIZE };

static bool note_row(void *rows, const struct csv *row, struct error *err) {
    int64_t time = 0, size = 0;
    double value = 0;
    bool ok = csv_time(row, TIME, &time, err) && csv_number(row, VALUE, &value, err) &&
              (csv_is_missing(row, SIZE) || csv_amount(row, SIZE, RESOURCE_MEMORY, &size, err));
    if (!ok && row->doubts->is_surveying) return false;
    buf_printf(rows, "%zu %ld %g %ld ", row->line, time, value, size);
    csv_add_cell(rows, row->cells[VALUE]);
    return true;
}

static const char *read_rows(struct arena *arena, struct str input, size_t piece_size, struct error *err) {
    static const struct csv_column columns[] = {{"time", "second"}, {"value"}, {"size", NULL, true}};
    struct buf rows = {0};
    struct csv csv = {columns, COUNT(columns), note_row, &rows};
    bool ok = true;
    for (struct str piece; ok && next_piece(&input, piece_size, &piece);) ok = csv_feed(&csv, piece, err);
    buf_add_text(&rows, ok && csv_finish(&csv, err) ? "accepted" : "refused");
    csv_release(&csv);
    return arena_take(arena, &rows);
}

static void fuzz(struct arena *arena, struct str input, struct error *err) {
    MUST(text_equal(read_rows(arena, input, input.len, err), read_rows(arena, input, 5, err)));
}
