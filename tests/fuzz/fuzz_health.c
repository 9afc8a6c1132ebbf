/*
 * The input's first byte chooses a file or variable, and the rest is its text.
 * All checks then run.
 */
#include <assert.h>
#include <fcntl.h>
#include <ftw.h>
#include <libmnl/libmnl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/health/health.h"
#include "common/health/read/acs.h"
#include "common/health/read/dcb.h"

#define PORT "sys/class/infiniband/r/ports/1/"
#define DEVICE "sys/bus/pci/devices/0000:00:00.0/"
#define BRIDGE "sys/bus/pci/devices/0000:01:00.0/"

static const struct {
	const char *path;
	const char *usual;
} files[] = {
	{"capture.json", "{\"format\": 1, \"ports\": {\"r:1\": {\"pfc_mask\": 1}}}"},
	{"etc/cufile.json", "{}"},
	{"proc/self/limits", "Max locked memory 65536 unlimited bytes"},
	{"proc/cpuinfo", "flags : fpu"},
	{"proc/driver/nvidia/version", ""},
	{"proc/driver/nvidia/gpus/0000:00:00.0/information", ""},
	{"proc/driver/nvidia-nvswitch/devices/0", ""},
	{"run/nvidia-fabricmanager/nv-fabricmanager.pid", ""},
	{PORT "gids/0", "0000:0000:0000:0000:0000:ffff:0a00:0001"},
	{PORT "gid_attrs/types/0", "RoCE v2"},
	{PORT "gid_attrs/ndevs/0", "eth"},
	{"sys/class/infiniband/r/tc/1/traffic_class", ""},
	{"sys/class/net/eth/mtu", "9000"},
	{DEVICE "current_link_speed", ""},
	{DEVICE "iommu_group/type", ""},
	{BRIDGE "config", ""},
};

static const char *const variables[] = {
	"NCCL_IB_HCA", "NVSHMEM_HCA_LIST",   "UCX_NET_DEVICES",      "NCCL_IB_GID_INDEX",
	"NCCL_IB_TC",  "NCCL_SOCKET_IFNAME", "SLURM_RLIMIT_MEMLOCK",
};

static char folder[] = "/tmp/gpupod-fuzz-XXXXXX";
static struct gp_node node = {
	.source = GP_NODE_CAPTURE,
	.machine = {.gpu_count = 1},
	.ports = {1,
		  {{.device = "r",
		    .number = 1,
		    .link_layer = GP_LINK_ROCE,
		    .state = GP_PORT_ACTIVE,
		    .role = GP_PORT_RAIL,
		    .home_gpus = 1}}},
};

static void put(const char *path, const void *bytes, size_t size)
{
	const int fd = openat(node.root.fd, path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
	const bool written =
		write(fd, bytes, size) == (ssize_t)size && ftruncate(fd, (off_t)size) == 0;

	assert(written);
	close(fd);
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
	(void)status;
	(void)type;
	(void)place;
	return remove(path);
}

static void remove_tree(void)
{
	nftw(folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

static void make_tree(void)
{
	struct gpupod_error error;
	const bool made = mkdtemp(folder) && gp_root_open(&node.root, folder, &error);

	assert(made);
	atexit(remove_tree);
	node.profile = GP_GENERIC_PROFILE;
	for (size_t i = 0; i < GP_LENGTH(files); i++) {
		char above[128];

		for (const char *end = files[i].path; (end = strchr(end + 1, '/'));) {
			gp_copy_string(above, (size_t)(end - files[i].path) + 1, files[i].path);
			mkdirat(node.root.fd, above, 0700);
		}
		put(files[i].path, files[i].usual, strlen(files[i].usual));
	}
}

static void run_checks(char *variable)
{
	static const struct gp_config config;
	char *environment[] = {variable, NULL};
	const struct gp_user user = {.environment = environment};
	struct gp_scope scope = gp_scope_whole_node(&config, &node, &user);
	struct gp_findings findings;
	struct gpupod_error error;
	uint16_t offset;

	scope.at_launch = variable != NULL;

	struct gp_facts *const first = gp_health_read(&scope, NULL, &error);
	struct gp_facts *const facts = gp_health_read_as_user(&scope, NULL, first, &error);
	gp_health_judge(&scope, facts, &findings, &error);
	for (size_t i = 0; i < findings.count; i++)
		assert(!strchr(findings.items[i].detail, '\n'));
	gp_findings_free(&findings);
	gp_facts_free(facts);
	gp_facts_free(first);
	gp_acs_find(&node.root, gp_pci_pack(0, 1, 0, 0), &offset);
}

static void parse_netlink(const char *data, size_t size)
{
	struct nlmsghdr *const reply = calloc(1, MNL_ALIGN(size) + 1);

	memcpy(reply, data, size);
	if (mnl_nlmsg_ok(reply, (int)size))
		gp_dcb_parse(reply, &(struct gp_dcb){0});
	free(reply);
}

int LLVMFuzzerTestOneInput(const char *data, size_t size)
{
	if (!node.profile.name[0])
		make_tree();
	if (size-- == 0)
		return 0;

	const size_t choice = (unsigned char)(*data++ - 'A');
	struct gp_text variable = {0};

	if (choice < GP_LENGTH(files)) {
		put(files[choice].path, data, size);
		run_checks(NULL);
		put(files[choice].path, files[choice].usual, strlen(files[choice].usual));
	} else if (choice < GP_LENGTH(files) + GP_LENGTH(variables)) {
		gp_text_add(&variable, "%s=", variables[choice - GP_LENGTH(files)]);
		gp_text_append(&variable, data, size);
		run_checks(variable.data);
		gp_text_free(&variable);
	} else {
		parse_netlink(data, size);
	}
	return 0;
}
