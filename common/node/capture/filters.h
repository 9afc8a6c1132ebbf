/* Each adds to `kept` what a capture may keep of one line of a file, without its newline. */
#ifndef GPUPOD_CAPTURE_FILTERS_H
#define GPUPOD_CAPTURE_FILTERS_H

#include "common/base/text.h"

typedef void gp_line_filter(const char *line, struct gp_text *kept);

gp_line_filter gp_keep_all;
gp_line_filter gp_keep_nothing;
gp_line_filter gp_keep_gpu_information;
gp_line_filter gp_keep_nccl_settings;
gp_line_filter gp_keep_nccl_topology;
gp_line_filter gp_keep_hwloc_xml;

/* Whether `line` fits any of the shell patterns. */
#define GP_MATCHES(line, ...) gp_matches_any(line, (const char *const[]){__VA_ARGS__, NULL})
bool gp_matches_any(const char *line, const char *const patterns[]);

/* Passes each line of `text` through `filter`, and replaces it with what was kept. */
void gp_filter_lines(struct gp_text *text, gp_line_filter *filter);

#endif
