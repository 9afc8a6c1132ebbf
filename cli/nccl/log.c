#include "cli/nccl/log.h"

#include <string.h>

/*
 * NCCL's transport/net.cc and coll_net.cc log each connection, in this form:
 *
 *     Channel 00/0 : 7[7] -> 8[0] [send] via NET/IB/3/GDRDMA
 *
 * "GPU Direct RDMA Enabled", earlier in the log, says only that it could be used.
 */
enum gp_nccl_path gp_nccl_line_path(const char *line)
{
	const char *via = strstr(line, " via NET/");

	if (!via)
		via = strstr(line, " via COLLNET/");
	if (!via)
		return GP_PATH_NONE;
	if (strstr(via, "NET/Socket/"))
		return GP_PATH_SOCKETS;
	return strstr(via, "/GDRDMA") ? GP_PATH_GPUDIRECT : GP_PATH_HOST_MEMORY;
}

enum gp_nccl_path gp_nccl_worst_path(const uint32_t connections[GP_PATH_COUNT])
{
	enum gp_nccl_path path = GP_PATH_COUNT - 1;

	while (path > GP_PATH_NONE && !connections[path])
		path--;
	return path;
}

const char *gp_nccl_path_name(enum gp_nccl_path path)
{
	static const char *const names[] = {"none", "gpudirect-rdma", "host-memory", "sockets"};

	return names[path];
}

const char *gp_nccl_path_words(enum gp_nccl_path path)
{
	static const char *const words[] = {"no network", "GPUDirect RDMA", "host memory",
					    "sockets"};

	return words[path];
}
