/* Loading a library in a child process, which keeps it out of Slurm's daemons. */
#ifndef GPUPOD_LIBRARY_H
#define GPUPOD_LIBRARY_H

#include <stddef.h>

#include "common/base/error.h"

/* A table ends with a row whose name is NULL. */
struct gp_symbol {
	const char *name;
	void *pointer; /* the address of a function pointer */
	bool optional; /* it is then NULL if the library lacks it */
};

/* Loads a library for good. It clears the environment, so that no variable steers the library. */
bool gp_library_load(const char *name, const struct gp_symbol symbols[],
		     struct gpupod_error *error);

#endif
