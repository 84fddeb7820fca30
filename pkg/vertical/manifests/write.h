/* Puts drafts in the place of their files. */
#pragma once
#include "vertical/manifests/edits.h"

/* Writes all of them or none, each by rename and with its mode kept. It fails if one has changed since it was read. */
bool drafts_write(const struct drafts *drafts, struct error *err);
