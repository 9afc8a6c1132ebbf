/*
 * A SPANK plugin that treats a task as pyxis 0.24 does, without enroot. In task_init it moves the
 * task into the folder that --container-image names, and lays that folder's etc/environment over
 * the job's variables, but for those in --container-env or else in PYXIS_CONTAINER_ENV.
 */
#include <limits.h>
#include <sched.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include <slurm/spank.h>

SPANK_PLUGIN(container, 1)

enum setting {
	IMAGE,
	KEPT,
	SETTINGS
};

static char settings[SETTINGS][PATH_MAX];

static int accept_option(int setting, const char *value, int remote)
{
	(void)remote;
	(void)snprintf(settings[setting], PATH_MAX, "%s", value);
	return 0;
}

int slurm_spank_init(spank_t spank, int argc, char **argv)
{
	static struct spank_option options[SETTINGS] = {
		{"container-image", "FOLDER", "the container's root", 1, IMAGE, accept_option},
		{"container-env", "NAMES", "variables that the job keeps", 1, KEPT, accept_option},
	};

	(void)argc;
	(void)argv;
	for (int i = 0; i < SETTINGS; i++)
		spank_option_register(spank, &options[i]);
	return 0;
}

int slurm_spank_init_post_opt(spank_t spank, int argc, char **argv)
{
	(void)argc;
	(void)argv;
	if (spank_remote(spank) && !settings[KEPT][0])
		spank_getenv(spank, "PYXIS_CONTAINER_ENV", settings[KEPT], PATH_MAX);
	return 0;
}

int slurm_spank_task_init(spank_t spank, int argc, char **argv)
{
	char name[256];
	char value[256];

	(void)argc;
	(void)argv;
	if (!settings[IMAGE][0])
		return 0;
	if (unshare(CLONE_NEWUSER) < 0 || chroot(settings[IMAGE]) < 0 || chdir("/") < 0)
		return -1;

	FILE *const file = fopen("/etc/environment", "re");
	if (!file)
		return -1;
	while (fscanf(file, " %255[^=]=%255s", name, value) == 2)
		spank_setenv(spank, name, value, strstr(settings[KEPT], name) == NULL);
	return fclose(file);
}
