/* Which of two spellings a CSV column follows: 1,250 and 01/02/2026 each mean two things, until another cell shows. */
#pragma once
#include "base/csv.h"

/* What one cell shows. Zero if it shows nothing, or is no number or date. */
unsigned csv_number_spelling(struct str cell);
unsigned csv_date_spelling(struct str cell);

/* Records what a cell showed. Fails if an earlier cell was read by the `rival` spelling. */
bool csv_note_spelling(const struct csv *row, size_t column, unsigned shown, unsigned rival, struct error *err);
/* For a cell that needs one of two spellings: the one that its column shows. Otherwise zero, and then, unless
 * csv_is_surveyed, the reader looks `reach` bytes ahead and visits the row again. */
unsigned csv_choose_spelling(const struct csv *row, size_t column, unsigned pair, size_t reach);
static inline bool csv_is_surveyed(const struct csv *row) { return !row->doubts->is_surveying; }

/* In lower case, without brackets around it or a colon after it. */
struct short_text csv_lower_word(struct str cell);

/* Names the column and the cell. */
bool csv_refuse_cell(const struct csv *row, size_t column, const char *why, struct error *err);
