#include "common/health/read/storage.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <ifaddrs.h>

#include "common/base/file.h"
#include "common/health/read/files.h"

#define PATH_VARIABLE "CUFILE_ENV_PATH_JSON"
#define MAX_MOUNTS_BYTES (16 << 20)

static bool has_address(const struct ifaddrs *interface, int family, const void *address)
{
	const struct sockaddr *const own = interface->ifa_addr;

	if (!own || own->sa_family != family)
		return false;
	if (family == AF_INET)
		return memcmp(&((const struct sockaddr_in *)own)->sin_addr, address,
			      sizeof(struct in_addr)) == 0;
	return memcmp(&((const struct sockaddr_in6 *)own)->sin6_addr, address,
		      sizeof(struct in6_addr)) == 0;
}

/* Without `interfaces`, any address passes. */
static bool is_own_address(const char *text, const struct ifaddrs *interfaces)
{
	const int family = text && strchr(text, ':') ? AF_INET6 : AF_INET;
	struct in6_addr address;

	if (!text || inet_pton(family, text, &address) != 1)
		return false;
	for (const struct ifaddrs *each = interfaces; each; each = each->ifa_next) {
		if (has_address(each, family, &address))
			return true;
	}
	return !interfaces;
}

static void count_addresses(const struct gp_node *node, const struct json_object *list,
			    struct gp_storage_facts *storage)
{
	struct ifaddrs *interfaces = NULL;

	storage->address_count = (unsigned)json_object_array_length(list);
	if (storage->address_count && node->source == GP_NODE_LIVE && getifaddrs(&interfaces) < 0)
		interfaces = NULL;
	for (unsigned i = 0; i < storage->address_count; i++) {
		const char *const text = json_object_get_string(json_object_array_get_idx(list, i));

		storage->foreign_addresses += !is_own_address(text, interfaces);
	}
	if (interfaces)
		freeifaddrs(interfaces);
}

static void read_settings(const struct gp_node *node, const char *chosen_path,
			  struct gp_storage_facts *storage)
{
	struct gpupod_error ignored;
	struct json_object *const file =
		chosen_path ? gp_json_read(AT_FDCWD, chosen_path, &ignored)
			    : gp_json_read(node->root.fd, "etc/cufile.json", &ignored);

	storage->configured = file ? GP_YES : gp_absent_or_unknown();
	gp_copy_string(storage->path, sizeof(storage->path),
		       chosen_path ? chosen_path : "/etc/cufile.json");

	const struct json_object *const properties =
		gp_json_member(file, "properties", json_type_object);
	const struct json_object *const addresses =
		gp_json_member(properties, "rdma_dev_addr_list", json_type_array);
	const struct json_object *const compat =
		gp_json_member(properties, "allow_compat_mode", json_type_boolean);

	storage->compat_forbidden = compat && !json_object_get_boolean(compat);
	storage->compat_forced = gp_json_flag(properties, "force_compat_mode");
	storage->p2pdma = gp_json_flag(properties, "use_pci_p2pdma");
	if (addresses)
		count_addresses(node, addresses, storage);
	json_object_put(file);
}

static enum gp_answer has_storage_scale(const struct gp_root *root)
{
	struct gp_text mounts = {0};
	struct gpupod_error ignored;
	const enum gp_answer mounted =
		gp_file_read(root->fd, "proc/mounts", MAX_MOUNTS_BYTES, &mounts, &ignored)
			? gp_answer_of(strstr(gp_text_string(&mounts), " gpfs ") != NULL)
			: gp_absent_or_unknown();

	gp_text_free(&mounts);
	return mounted;
}

/* Few programs use cuFile, and naming its settings is the only sign that one does. */
static bool is_in_use(const struct gp_scope *scope)
{
	return !scope->at_launch || gp_scope_setting(scope, PATH_VARIABLE);
}

static void read_storage(const struct gp_scope *scope, void *result)
{
	struct gp_storage_facts *const storage = result;
	const struct gp_node *const node = scope->node;

	storage->nvidia_fs = gp_read_version(&node->root, "proc/driver/nvidia-fs/version");
	storage->storage_scale = has_storage_scale(&node->root);
	read_settings(node, gp_scope_setting(scope, PATH_VARIABLE), storage);
}

static void capture_storage(const void *result, struct gp_capture *capture)
{
	static const char *const truth[] = {"false", "true"};
	const struct gp_storage_facts *const storage = result;
	struct gp_folder *const folder = capture->folder;
	struct gp_text addresses = {0};

	if (storage->storage_scale == GP_YES)
		gp_folder_print(folder, "proc/mounts", "none /mnt gpfs rw 0 0\n");
	if (storage->configured == GP_UNKNOWN)
		gp_folder_print(folder, "etc/cufile.json", "unreadable\n");
	if (storage->configured != GP_YES)
		return;
	for (unsigned i = 0; i < storage->address_count; i++) {
		gp_text_separate(&addresses, ", ");
		gp_text_add(&addresses, "\"%s\"",
			    i < storage->foreign_addresses ? "foreign" : "::");
	}
	gp_folder_print(folder, "etc/cufile.json",
			"{\"properties\": {\"allow_compat_mode\": %s, \"force_compat_mode\": %s,\n"
			"  \"use_pci_p2pdma\": %s, \"rdma_dev_addr_list\": [%s]}}\n",
			truth[!storage->compat_forbidden], truth[storage->compat_forced],
			truth[storage->p2pdma], gp_text_string(&addresses));
	gp_text_free(&addresses);
}

static const struct gp_capture_pattern patterns[] = {
	{"proc/driver/nvidia-fs/version", gp_keep_all},
	{0},
};

const struct gp_reading gp_storage_reading = {
	.what = "the folder of cufile.json",
	.size = sizeof(struct gp_storage_facts),
	.read = read_storage,
	.by = GP_USER,
	.is_needed = is_in_use,
	.path_variable = PATH_VARIABLE,
	.patterns = patterns,
	.capture = capture_storage,
};
