/* GPUDirect Storage: its driver, and the cufile.json that the user's program will load. */
#include <arpa/inet.h>
#include <fcntl.h>
#include <ifaddrs.h>
#include <string.h>

#include "common/base/file.h"
#include "common/health/json.h"
#include "common/health/read/read.h"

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

void gp_read_storage(const struct gp_scope *scope, struct gp_facts *facts)
{
	const struct gp_node *const node = scope->node;
	const char *const chosen_path = gp_scope_setting(scope, "CUFILE_ENV_PATH_JSON");

	/* Few programs use cuFile, and naming its settings is the only sign that one does. */
	if (scope->at_launch && !chosen_path)
		return;
	facts->storage.nvidia_fs = gp_read_version(&node->root, "proc/driver/nvidia-fs/version");
	facts->storage.storage_scale = has_storage_scale(&node->root);
	read_settings(node, chosen_path, &facts->storage);
}
