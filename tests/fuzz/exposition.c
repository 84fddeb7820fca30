/* The first line selects a series, and the rest sums the same however its bytes are cut. */
#include "prometheus/exposition.h"
#include "fuzz.h"

static double sum(const struct series_selector *selector, struct str page, size_t piece_size, struct error *err) {
    struct exposition exposition = {.selector = selector};
    bool ok = true;
    for (struct str piece; ok && next_piece(&page, piece_size, &piece);) ok = exposition_feed(&exposition, piece, err);
    double total = ok && exposition_finish(&exposition, err) ? exposition.sum : -1;
    exposition_release(&exposition);
    return total;
}

static void fuzz(UNUSED struct arena *arena, struct str input, struct error *err) {
    struct str first_line, page;
    struct series_selector selector;
    str_cut(input, '\n', &first_line, &page);
    if (series_selector_parse(first_line, &selector, err))
        MUST(sum(&selector, page, page.len, err) == sum(&selector, page, 1, err));
}
