/* What slurmctld's log says of the file, the cluster and the name service. */
#ifndef GPUPOD_SITE_LOG_H
#define GPUPOD_SITE_LOG_H

#include "cluster/site.h"

void gp_log_file(const char *path, bool absent, const struct gp_config *config);

/* What follows from a bad file, whose fault has been logged. */
void gp_log_bad_file(bool never_good);

/* For when refreshing starts to fail, or with no `error`, works again. */
void gp_log_refreshing(const struct gpupod_error *error, bool has_snapshot);

/* These two log only what differs from `last`, which they keep up to date. */
void gp_log_pods(const struct gp_site *site, struct gp_text *last);
void gp_log_unanswered(const struct gp_identities *identities, struct gp_text *last);

#endif
