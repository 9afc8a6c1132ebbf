/* gpudirect-storage: whether cuFile can reach GPU memory directly. */
#include "common/health/check.h"
#include "common/health/read/storage.h"

#define DRIVER "nvidia-fs"
#define SETTINGS "cufile.json"
#define LOAD_DRIVER "`modprobe nvidia-fs`"
#define LIST_ADDRESSES                                                                             \
	"list in rdma_dev_addr_list this node's IP addresses of the devices in verbsPorts"

static const struct gp_cause no_driver = GP_TOLD(WARN, LOAD_DRIVER);
static const struct gp_cause no_driver_or_fallback = GP_TOLD(FAIL, LOAD_DRIVER);
static const struct gp_cause no_settings =
	GP_TOLD(WARN, "install cufile.json, or correct CUFILE_ENV_PATH_JSON");
static const struct gp_cause unreadable_settings =
	GP_QUIET(UNKNOWN, "check the file's permissions and syntax");
static const struct gp_cause forced_compat = GP_TOLD(WARN, "set force_compat_mode to false");
static const struct gp_cause no_addresses = GP_TOLD(WARN, LIST_ADDRESSES);
static const struct gp_cause foreign_addresses = GP_TOLD(WARN, LIST_ADDRESSES);

static bool find_driver_fault(const struct gp_storage_facts *storage, struct gp_findings *findings)
{
	if (storage->nvidia_fs == GP_YES || storage->p2pdma)
		return false;
	if (storage->nvidia_fs == GP_UNKNOWN)
		gp_found(findings, &gp_unreadable, DRIVER, "cannot tell whether it is loaded");
	else if (storage->compat_forbidden)
		gp_found(findings, &no_driver_or_fallback, DRIVER,
			 "it is not loaded and allow_compat_mode is false, so cuFile will fail");
	else
		gp_found(findings, &no_driver, DRIVER,
			 "it is not loaded, so cuFile will copy through host memory");
	return true;
}

static bool find_settings_fault(const struct gp_storage_facts *storage,
				struct gp_findings *findings)
{
	const char *const path = storage->path;

	if (storage->configured == GP_NO)
		gp_found(findings, &no_settings, SETTINGS, "%s does not exist", path);
	else if (storage->configured == GP_UNKNOWN)
		gp_found(findings, &unreadable_settings, SETTINGS, "%s cannot be read as JSON",
			 path);
	else if (storage->compat_forced)
		gp_found(findings, &forced_compat, SETTINGS,
			 "%s sets force_compat_mode, so cuFile will copy through host memory",
			 path);
	else if (storage->foreign_addresses)
		gp_found(findings, &foreign_addresses, SETTINGS,
			 "in %s, %u of the %u in rdma_dev_addr_list are no address of this node",
			 path, storage->foreign_addresses, storage->address_count);
	else if (storage->address_count == 0 && storage->storage_scale == GP_YES)
		gp_found(findings, &no_addresses, SETTINGS,
			 "Spectrum Scale (GPFS) is mounted, but %s has no rdma_dev_addr_list",
			 path);
	else if (storage->address_count == 0 && storage->storage_scale == GP_UNKNOWN)
		gp_found(findings, &gp_unreadable, SETTINGS, "the list of mounts cannot be read");
	else
		return false;
	return true;
}

static void judge(const struct gp_scope *scope, const struct gp_facts *facts,
		  struct gp_findings *findings)
{
	const struct gp_storage_facts *const storage = gp_storage_facts(facts);

	if (storage->nvidia_fs == GP_NO && storage->configured == GP_NO &&
	    !gp_scope_setting(scope, "CUFILE_ENV_PATH_JSON")) {
		gp_found(findings, &gp_not_applicable, GP_WHOLE_NODE, "not installed");
		return;
	}

	const bool driver_fault = find_driver_fault(storage, findings);
	if (!find_settings_fault(storage, findings) && !driver_fault)
		gp_found(findings, &gp_fine, GP_WHOLE_NODE, "%s, and %s allows it",
			 storage->nvidia_fs == GP_YES ? DRIVER " is loaded" : "PCI P2PDMA is on",
			 storage->path);
}

const struct gp_check gp_gpudirect_storage_check = {
	.id = "gpudirect-storage",
	.concern = GP_ANY_STEP,
	.readings = {&gp_storage_reading},
	.judge = judge,
};
