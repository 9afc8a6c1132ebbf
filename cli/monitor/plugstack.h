/* Reads plugstack.conf as Slurm does, with no time limit. */
#ifndef GPUPOD_MONITOR_PLUGSTACK_H
#define GPUPOD_MONITOR_PLUGSTACK_H

#include "common/base/error.h"

/*
 * Stores the words after the first mention of gpupod's plugin, in that file or one that it
 * includes. There are none if the file or the plugin is not there.
 */
bool gp_plugstack_arguments(const char *path, char *arguments, size_t size,
			    struct gpupod_error *error);

#endif
