#include "common/topology/pci.h"

#include <ctype.h>
#include <stdio.h>

gp_pci_address gp_pci_pack(unsigned domain, unsigned bus, unsigned device, unsigned function)
{
	return (gp_pci_address)domain << 16 | (bus & 0xff) << 8 | (device & 0x1f) << 3 |
	       (function & 7);
}

struct gp_pci_name gp_pci_name(gp_pci_address address)
{
	const unsigned low = address & 0xffff;
	struct gp_pci_name name;

	snprintf(name.text, sizeof(name.text), "%04x:%02x:%02x.%x", (unsigned)(address >> 16),
		 low >> 8, low >> 3 & 0x1f, low & 7);
	return name;
}

bool gp_pci_parse(struct gp_span text, gp_pci_address *address)
{
	static const char separators[] = "::.";
	static const uint64_t limits[] = {UINT32_MAX, 0xff, 0x1f, 7};
	uint64_t fields[GP_LENGTH(limits)] = {0};
	unsigned field = 0;
	bool has_digit = false;

	for (size_t i = 0; i < text.length; i++) {
		const int c = tolower((unsigned char)text.start[i]);

		if (isxdigit(c))
			fields[field] = fields[field] * 16 +
					(unsigned)(isdigit(c) ? c - '0' : c - 'a' + 10);
		else if (has_digit && field < 3 && c == separators[field])
			field++;
		else
			return false;
		has_digit = isxdigit(c);
		if (fields[field] > limits[field])
			return false;
	}
	if (field != 3 || !has_digit)
		return false;
	*address = gp_pci_pack((unsigned)fields[0], (unsigned)fields[1], (unsigned)fields[2],
			       (unsigned)fields[3]);
	return true;
}

int gp_pci_compare(const void *a, const void *b)
{
	const gp_pci_address one = ((const struct gp_pci_device *)a)->address;
	const gp_pci_address other = ((const struct gp_pci_device *)b)->address;

	return (one > other) - (one < other);
}

enum gp_nearness gp_pci_nearness(const struct gp_pci_device *a, const struct gp_pci_device *b)
{
	if (a->switch_tree && a->switch_tree == b->switch_tree)
		return GP_NEAR_SWITCH;
	if (a->host_bridge && a->host_bridge == b->host_bridge)
		return GP_NEAR_HOST_BRIDGE;
	if (a->domains && a->domains == b->domains)
		return GP_NEAR_NUMA;
	if (a->sockets && a->sockets == b->sockets)
		return GP_NEAR_SOCKET;
	return GP_NEAR_ANYWHERE;
}

const char *gp_nearness_name(enum gp_nearness nearness)
{
	static const char *const names[] = {GP_NEARNESS_WORDS};

	return names[nearness];
}
