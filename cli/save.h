/* Writing a file in one step, so that no reader sees half of it. */
#ifndef GPUPOD_CLI_SAVE_H
#define GPUPOD_CLI_SAVE_H

#include "common/base/error.h"

/*
 * All users can read the file. Its draft lies beside it, under a name with another ending. On
 * failure errno is set too: EEXIST means that there is a file, and `replace` is false.
 */
bool gp_save_file(const char *path, const char *contents, bool replace, struct gpupod_error *error);

#endif
