#include "common/os/library.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

bool gp_library_load(const char *name, const struct gp_symbol symbols[], struct gpupod_error *error)
{
	clearenv();

	void *const library = dlopen(name, RTLD_LAZY | RTLD_LOCAL);
	if (!library)
		return gp_fail(error, "%s cannot be loaded", name);
	for (const struct gp_symbol *symbol = symbols; symbol->name; symbol++) {
		void *const address = dlsym(library, symbol->name);

		if (!address && !symbol->optional)
			return gp_fail(error, "%s lacks %s", name, symbol->name);
		memcpy(symbol->pointer, &address, sizeof(address));
	}
	return true;
}
