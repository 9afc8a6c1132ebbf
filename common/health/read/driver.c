/* What NVIDIA's kernel driver and Fabric Manager show in /proc and /run. */
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "common/health/read/read.h"

#define GPUS_FOLDER "proc/driver/nvidia/gpus"

static enum gp_answer is_excluded(const struct gp_root *root, const char *gpu)
{
	char text[2048];
	struct gp_span value;

	if (!gp_root_read(root, text, sizeof(text), GPUS_FOLDER "/%s/information", gpu) ||
	    !gp_read_field(text, "Device Minor:", &value))
		return GP_UNKNOWN;
	return gp_answer_of(gp_read_field(text, "GPU Excluded:", &value) &&
			    gp_span_equals(value, "Yes"));
}

static void read_listed_gpu(const struct gp_scope *scope, const char *name,
			    struct gp_driver_facts *driver)
{
	const struct gp_machine *const machine = &scope->node->machine;
	gp_pci_address address;
	gp_mask gpu = 0;

	if (!gp_pci_parse(gp_trimmed(name), &address))
		return;
	for (unsigned i = 0; i < machine->gpu_count; i++) {
		if (machine->gpus[i].pci.address == address)
			gpu = gp_bit(i);
	}
	driver->gpu_count++;
	driver->listed |= gpu;
	/* Reading a description takes the driver's lock, and Slurm hands out no excluded GPU. */
	if (scope->at_launch)
		return;

	const enum gp_answer excluded = is_excluded(&scope->node->root, name);
	driver->excluded |= excluded == GP_YES ? gpu : 0;
	driver->unreadable |= excluded == GP_UNKNOWN ? gpu : 0;
}

/* A partial tree may lack all of proc/, which says nothing about the driver. */
static enum gp_answer absent_from_proc(const struct gp_root *root)
{
	return errno == ENOENT && gp_root_access(root, F_OK, "proc/driver") ? GP_NO : GP_UNKNOWN;
}

void gp_read_driver(const struct gp_scope *scope, struct gp_facts *facts)
{
	const struct gp_root *const root = &scope->node->root;
	struct gp_listing gpus;

	facts->driver.loaded =
		gp_root_list(root, &gpus, GPUS_FOLDER) ? GP_YES : absent_from_proc(root);
	for (size_t i = 0; i < gpus.count; i++)
		read_listed_gpu(scope, gp_listing_name(&gpus, i), &facts->driver);
	gp_listing_free(&gpus);
}

static enum gp_answer is_manager(const struct gp_root *root, const char *pid)
{
	char name[64];

	if (!gp_root_read(root, name, sizeof(name), "proc/%s/comm", pid))
		return gp_root_access(root, F_OK, "proc/%s", pid) ? GP_UNKNOWN
								  : gp_absent_or_unknown();
	return name[0] ? gp_answer_of(strncmp(name, GP_MANAGER_NAME, strlen(GP_MANAGER_NAME)) == 0)
		       : GP_UNKNOWN;
}

/* It writes no pid file that we can see when it runs in the foreground or in a container. */
static enum gp_answer find_manager(const struct gp_node *node)
{
	struct gp_listing entries;
	enum gp_answer found = gp_root_list(&node->root, &entries, "proc") ? GP_NO : GP_UNKNOWN;
	unsigned pid;

	for (size_t i = 0; i < entries.count && found == GP_NO; i++) {
		const char *const name = gp_listing_name(&entries, i);

		if (gp_read_number(gp_trimmed(name), 1, INT_MAX, &pid) &&
		    is_manager(&node->root, name) == GP_YES)
			found = GP_YES;
	}
	gp_listing_free(&entries);
	/* Where /proc is mounted with hidepid, root's processes are not ours to see. */
	if (found == GP_NO && node->source == GP_NODE_LIVE &&
	    !gp_root_access(&node->root, R_OK, "proc/1/comm"))
		return GP_UNKNOWN;
	return found;
}

static enum gp_fabric_manager read_manager(const struct gp_node *node)
{
	const struct gp_root *const root = &node->root;
	char text[32];
	unsigned pid;
	const bool has_file = gp_root_read(root, text, sizeof(text), "run/" GP_MANAGER_PID_FILE) ||
			      (errno == ENOENT && gp_root_read(root, text, sizeof(text),
							       "var/run/" GP_MANAGER_PID_FILE));

	if (has_file ? !gp_read_number(gp_trimmed(text), 1, INT_MAX, &pid) : errno != ENOENT)
		return GP_FABRIC_MANAGER_UNKNOWN;

	enum gp_answer running = GP_NO;
	if (has_file) {
		snprintf(text, sizeof(text), "%u", pid);
		running = is_manager(root, text);
	}
	if (running == GP_NO)
		running = find_manager(node);
	if (running == GP_NO)
		return has_file ? GP_FABRIC_MANAGER_STALE : GP_FABRIC_MANAGER_ABSENT;
	return running == GP_YES ? GP_FABRIC_MANAGER_RUNNING : GP_FABRIC_MANAGER_UNKNOWN;
}

void gp_read_nvswitch(const struct gp_scope *scope, struct gp_facts *facts)
{
	const struct gp_root *const root = &scope->node->root;
	struct gp_listing switches;

	if (gp_root_list(root, &switches, "proc/driver/nvidia-nvswitch/devices"))
		facts->nvswitch.present = gp_answer_of(switches.count > 0);
	else
		facts->nvswitch.present = gp_absent_or_unknown();
	gp_listing_free(&switches);
	if (facts->nvswitch.present == GP_YES)
		facts->nvswitch.manager = read_manager(scope->node);
}
