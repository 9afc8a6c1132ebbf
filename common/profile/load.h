/* Finds profiles in the installed folder and the site's. */
#ifndef GPUPOD_PROFILE_LOAD_H
#define GPUPOD_PROFILE_LOAD_H

#include "common/profile/profile.h"

/*
 * Loads the profile called `name`, or detects the machine's if that is NULL or "auto". The site's
 * files in `site_folder` (NULL for the usual one) add profiles, or amend the installed ones of the
 * same name. A missing folder is no error. On failure `profile` is the generic one.
 */
bool gp_profile_load(const char *name, const char *site_folder, const struct gp_machine *machine,
		     struct gp_profile *profile, struct gpupod_error *error);

#endif
