#include <assert.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "common/node/user.h"

int LLVMFuzzerTestOneInput(const char *data, size_t size)
{
	const int file = memfd_create("nccl.conf", 0);
	const struct gp_root nowhere = {-1};
	struct gpupod_error error;
	struct gp_user user;
	char setting[64];
	char *const environment[] = {setting, NULL};

	snprintf(setting, sizeof(setting), "NCCL_CONF_FILE=/proc/self/fd/%d", file);
	const bool read = write(file, data, size) == (ssize_t)size &&
			  gp_user_read(&user, environment, &nowhere, &error);

	assert(read && user.nccl_conf.count <= GP_MAX_FILE_VARS);
	for (size_t i = 0; i < user.nccl_conf.count; i++)
		assert(!strpbrk(user.nccl_conf.items[i].name, "=\n"));
	gp_user_free(&user);
	close(file);
	return 0;
}
