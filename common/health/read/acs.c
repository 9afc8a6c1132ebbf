#include "common/health/read/acs.h"

#include <endian.h>
#include <linux/pci_regs.h>
#include <stdio.h>
#include <unistd.h>

#include "common/health/read/files.h"

/* As many as fit, so a longer chain is a loop. */
#define MAX_CAPABILITIES ((PCI_CFG_SPACE_EXP_SIZE - PCI_CFG_SPACE_SIZE) / 8)

static int open_config(const struct gp_root *root, gp_pci_address port)
{
	return gp_root_open_file(root, GP_PCI_FILE, gp_pci_name(port).text, "config");
}

/* Each word is a transaction on the bus, so no more is read than is needed. */
static bool read_word(int fd, unsigned offset, uint32_t *word)
{
	if (pread(fd, word, sizeof(*word), offset) != sizeof(*word))
		return false;
	*word = le32toh(*word);
	return *word != UINT32_MAX; /* what a device that does not answer reads as */
}

static enum gp_answer walk_capabilities(int fd, uint16_t *offset)
{
	uint32_t header;

	*offset = PCI_CFG_SPACE_SIZE;
	for (unsigned i = 0; i < MAX_CAPABILITIES && read_word(fd, *offset, &header); i++) {
		if (PCI_EXT_CAP_ID(header) == PCI_EXT_CAP_ID_ACS)
			return GP_YES;
		*offset = (uint16_t)PCI_EXT_CAP_NEXT(header);
		if (*offset < PCI_CFG_SPACE_SIZE)
			return *offset ? GP_UNKNOWN : GP_NO;
	}
	return GP_UNKNOWN;
}

enum gp_answer gp_acs_find(const struct gp_root *root, gp_pci_address port, uint16_t *offset)
{
	const int fd = open_config(root, port);
	if (fd < 0)
		return GP_UNKNOWN;

	const enum gp_answer found = walk_capabilities(fd, offset);
	close(fd);
	return found;
}

struct gp_acs gp_acs_read(const struct gp_root *root, gp_pci_address port, uint16_t offset)
{
	const int fd = open_config(root, port);
	uint32_t word = 0; /* the capabilities, then the controls */
	const bool known = fd >= 0 && read_word(fd, offset + (unsigned)PCI_ACS_CAP, &word);

	if (fd >= 0)
		close(fd);
	return (struct gp_acs){.known = known, .control = (uint16_t)(word >> 16)};
}

void gp_acs_capture(struct gp_folder *folder, gp_pci_address port, bool has_acs, uint16_t control)
{
	uint32_t space[PCI_CFG_SPACE_SIZE / 4 + 2] = {0};
	char path[128];

	if (has_acs) {
		space[PCI_CFG_SPACE_SIZE / 4] = htole32(PCI_EXT_CAP_ID_ACS);
		space[PCI_CFG_SPACE_SIZE / 4 + 1] = htole32((uint32_t)control << 16);
	}
	snprintf(path, sizeof(path), GP_PCI_FILE, gp_pci_name(port).text, "config");
	gp_folder_bytes(folder, path, space, sizeof(space));
}
