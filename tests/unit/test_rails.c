#include "tests/unit/support.h"

#include "common/topology/rails.h"
#include "tests/unit/builder.h"

static struct gp_machine machine;
static struct gp_ports ports;

/* Two sockets of two NUMA nodes. Each node has a switch, numbered from 1, with two GPUs. */
static int four_switches(void **state)
{
	(void)state;
	build_machine(&machine, (struct shape){2, 2, 1, 1});
	for (unsigned gpu = 0; gpu < 8; gpu++)
		build_gpu(&machine, gpu / 2, gpu / 2 + 1);
	ports.count = 0;
	return 0;
}

static struct gp_port *on_switch(unsigned tree)
{
	return build_port(&machine, &ports, tree - 1, tree);
}

static struct gp_port *on_numa_node(unsigned domain)
{
	return build_port(&machine, &ports, domain, 0);
}

/* mlx5_0 to mlx5_7 are the rails, and mlx5_8 and mlx5_9 are for storage. */
static void add_dgx_ports(void)
{
	for (unsigned i = 0; i < 8; i++)
		on_switch(i / 2 + 1);
	on_numa_node(0);
	on_numa_node(2);
}

static void choose(const char *listed)
{
	const struct gp_rail_rules rules = {listed, GP_LINK_UNKNOWN, GP_NEAR_ANYWHERE};

	gp_rails_choose(&machine, &rules, &ports);
	gp_rails_share(&machine, &ports);
}

static void assert_rails(gp_mask gpus, const char *expected)
{
	struct gp_text text = {0};

	gp_rails_describe(&ports, gpus, &text);
	assert_string_equal(gp_text_string(&text), expected);
	gp_text_free(&text);
}

/* openucx/ucx#11680: left alone, eight ranks use four NICs. */
static void c6_gpus_that_tie_share_the_rails_out_in_pci_order(void **state)
{
	(void)state;
	add_dgx_ports();
	choose(NULL);
	for (unsigned i = 0; i < ports.count; i++)
		assert_int_equal(ports.items[i].gpus, i < 8 ? gp_bit(i) : 0);
}

/* NVIDIA/nccl#1277: slower ports stand among the rails. */
static void c2_slower_cards_are_left_out(void **state)
{
	(void)state;
	for (unsigned tree = 1; tree <= 4; tree++) {
		struct gp_port *const rail = on_switch(tree);

		rail->rate_gbps = 400;
		rail->pci.model = 7;
		on_switch(tree)->rate_gbps = tree % 2 ? 200 : 25;
	}
	choose(NULL);
	assert_rails(GP_ALL_RAILS, "mlx5_0:1,mlx5_2:1,mlx5_4:1,mlx5_6:1");
	assert_rails(gp_bit(3), "mlx5_2:1");
}

static void a_rail_that_has_trained_slow_is_still_a_rail(void **state)
{
	(void)state;
	add_dgx_ports();
	ports.items[1].rate_gbps = 100;
	choose(NULL);
	assert_rails(gp_bit(1), "mlx5_1:1");
}

/* NVIDIA/pyxis#60: InfiniBand beside RoCE. */
static void c4_link_layers_are_never_mixed(void **state)
{
	(void)state;
	for (unsigned tree = 1; tree <= 4; tree++)
		on_switch(tree);
	on_switch(2)->link_layer = GP_LINK_ROCE;
	on_switch(4)->link_layer = GP_LINK_ROCE;
	choose(NULL);
	assert_rails(GP_ALL_RAILS, "mlx5_0:1,mlx5_1:1,mlx5_2:1,mlx5_3:1");
}

static void roce_rails_beat_infiniband_storage(void **state)
{
	(void)state;
	add_dgx_ports();
	for (unsigned i = 0; i < 8; i++)
		ports.items[i].link_layer = GP_LINK_ROCE;
	choose(NULL);
	assert_rails(0x81, "mlx5_0:1,mlx5_7:1");
}

static void a_gpu_with_a_dead_rail_borrows_one_and_never_storage(void **state)
{
	(void)state;
	add_dgx_ports();
	ports.items[1].state = GP_PORT_DOWN;
	choose(NULL);
	assert_rails(gp_bit(1), "mlx5_0:1");
	assert_int_equal(ports.items[1].role, GP_PORT_RAIL);

	ports.items[0].state = GP_PORT_UNKNOWN;
	choose(NULL);
	assert_rails(gp_bit(0), "mlx5_2:1");
	assert_rails(gp_bit(1), "mlx5_3:1");

	for (unsigned i = 0; i < 8; i++)
		ports.items[i].state = GP_PORT_DOWN;
	choose(NULL);
	assert_rails(GP_ALL_RAILS, "");
}

static void a_gpu_whose_nics_have_vanished_borrows_too(void **state)
{
	(void)state;
	for (unsigned i = 2; i < 8; i++)
		on_switch(i / 2 + 1);
	on_numa_node(1);
	choose(NULL);
	assert_rails(0x03, "mlx5_0:1,mlx5_1:1");
	assert_int_equal(ports.items[6].role, GP_PORT_UNUSED);
}

static void a_spare_port_that_is_down_is_uncabled_unless_listed(void **state)
{
	(void)state;
	add_dgx_ports();
	on_switch(1)->state = GP_PORT_DOWN;
	choose(NULL);
	assert_int_equal(ports.items[10].role, GP_PORT_UNUSED);
	choose("MLX5_10,mlx5_8:1,0001:01:00.0");
	assert_int_equal(ports.items[10].role, GP_PORT_RAIL);
	assert_rails(GP_ALL_RAILS, "mlx5_1:1,mlx5_8:1");
}

static void a_node_without_a_nic_has_no_rails(void **state)
{
	(void)state;
	choose(NULL);
	assert_rails(GP_ALL_RAILS, "");
}

#define CONNECTX_6 0x101b
#define CONNECTX_7 0x1021
#define BLUEFIELD_3 0xa2dc

static struct gp_port *card(struct gp_port *port, uint16_t model, unsigned rate_gbps)
{
	port->pci.vendor = GP_VENDOR_MELLANOX;
	port->pci.model = model;
	port->rate_gbps = rate_gbps;
	return port;
}

static struct gp_port *second_port(const struct gp_port *first, enum gp_port_state state)
{
	struct gp_port *const port = on_switch(1);

	port->pci = first->pci;
	port->pci.address++;
	port->rate_gbps = first->rate_gbps;
	port->state = state;
	return port;
}

static void add_connectx_7_rails(void)
{
	ports.count = 0;
	for (unsigned i = 0; i < 8; i++)
		card(on_switch(i / 2 + 1), CONNECTX_7, 400);
}

/* `expected` is a set of ports, whatever their state. */
static void assert_roles(gp_mask expected)
{
	gp_mask rails = 0;

	choose(NULL);
	for (unsigned i = 0; i < ports.count; i++)
		rails |= ports.items[i].role == GP_PORT_RAIL ? gp_bit(i) : 0;
	assert_int_equal(rails, expected);
}

static void a_storage_card_on_the_switch_hides_no_dead_or_slow_rail(void **state)
{
	static const struct {
		uint16_t model;
		unsigned rate_gbps;
		enum gp_link_layer link_layer;
	} kinds[] = {
		{CONNECTX_7, 100, GP_LINK_INFINIBAND}, {CONNECTX_6, 200, GP_LINK_INFINIBAND},
		{CONNECTX_6, 400, GP_LINK_INFINIBAND}, {BLUEFIELD_3, 400, GP_LINK_INFINIBAND},
		{BLUEFIELD_3, 400, GP_LINK_ROCE},      {CONNECTX_7, 200, GP_LINK_ROCE},
	};

	(void)state;
	for (size_t i = 0; i < GP_LENGTH(kinds); i++) {
		for (unsigned trees = 2; trees <= 4; trees++) {
			add_connectx_7_rails();
			for (unsigned tree = 1; tree <= trees; tree++)
				card(on_switch(tree), kinds[i].model, kinds[i].rate_gbps)
					->link_layer = kinds[i].link_layer;
			assert_roles(0xff);
			ports.items[1].rate_gbps = 200;
			assert_roles(0xff);
			ports.items[0].state = ports.items[1].state = GP_PORT_DOWN;
			assert_roles(0xff);
			for (unsigned rail = 0; rail < 8; rail++) {
				ports.items[rail].state = GP_PORT_DOWN;
				ports.items[rail].awaits_manager = true;
			}
			assert_roles(0xff);
		}
	}
}

static void fast_roce_rails_beat_infiniband_storage_on_every_switch(void **state)
{
	(void)state;
	add_connectx_7_rails();
	for (unsigned i = 0; i < 8; i++) {
		card(&ports.items[i], BLUEFIELD_3, 400)->link_layer = GP_LINK_ROCE;
		card(on_switch(i / 2 + 1), CONNECTX_7, 200);
	}
	assert_roles(0xff);
}

static void a_replacement_of_another_model_is_a_rail(void **state)
{
	(void)state;
	add_connectx_7_rails();
	card(&ports.items[3], CONNECTX_6, 400);
	assert_roles(0xff);
}

static void the_default_route_may_lead_through_a_rail(void **state)
{
	(void)state;
	add_connectx_7_rails();
	ports.items[3].is_front_end = true;
	assert_roles(0xff);
	card(on_switch(2), CONNECTX_7, 400);
	assert_roles(0x1f7);
}

static void second_ports_without_a_cable_are_no_dead_rails(void **state)
{
	(void)state;
	for (unsigned tree = 1; tree <= 4; tree++)
		second_port(card(on_switch(tree), CONNECTX_7, 400), GP_PORT_DOWN);
	assert_roles(0x55);
	ports.items[2].state = GP_PORT_DOWN;
	assert_roles(0x55);
	for (unsigned i = 0; i < 8; i++)
		ports.items[i].state = i == 3 ? GP_PORT_DOWN : GP_PORT_ACTIVE;
	assert_roles(0xff);
}

static void a_site_may_cable_one_card_of_each_switch(void **state)
{
	(void)state;
	add_connectx_7_rails();
	for (unsigned i = 1; i < 8; i += 2)
		ports.items[i].state = GP_PORT_DOWN;
	assert_roles(0x55);
}

static void a_distant_dead_card_counts_if_it_evens_the_shares(void **state)
{
	(void)state;
	for (unsigned i = 0; i < 8; i++)
		card(on_numa_node(i / 2), CONNECTX_7, 400);
	card(on_numa_node(0), BLUEFIELD_3, 400);
	ports.items[5].state = GP_PORT_DOWN;
	assert_roles(0xff);

	ports.count = 0;
	for (unsigned i = 0; i < 4; i++)
		card(on_numa_node(i), CONNECTX_7, 400);
	ports.items[1].state = GP_PORT_DOWN;
	assert_roles(0xf);
	ports.items[3].state = GP_PORT_DOWN;
	assert_roles(0x5);
	ports.items[3].lacks_carrier = true;
	assert_roles(0xf);
}

static void generate(uint64_t seed)
{
	build_machine(&machine, (struct shape){2, 2, 1, 1});
	ports.count = 0;
	for (unsigned i = 2 + random_below(&seed, 14); i > 0; i--) {
		const unsigned domain = random_below(&seed, 4);
		const unsigned tree =
			random_below(&seed, 3) ? 1 + 2 * domain + random_below(&seed, 2) : 0;

		if (i == 1 || random_below(&seed, 2)) {
			build_gpu(&machine, domain, tree);
			continue;
		}

		struct gp_port *const port = build_port(&machine, &ports, domain, tree);
		port->state = random_below(&seed, 5) ? GP_PORT_ACTIVE : GP_PORT_DOWN;
		port->link_layer = random_below(&seed, 5) ? GP_LINK_INFINIBAND : GP_LINK_ROCE;
	}
}

static enum gp_nearness nearness(unsigned gpu, const struct gp_port *port)
{
	return gp_pci_nearness(&machine.gpus[gpu].pci, &port->pci);
}

/* Tries every rail against every one that the GPU has. */
static void check_gpu(unsigned seed, unsigned gpu)
{
	unsigned usable = 0;
	unsigned own = 0;

	for (const struct gp_port *port = ports.items; port < ports.items + ports.count; port++) {
		usable += gp_rail_is_usable(port);
		if (!(port->gpus & gp_bit(gpu)))
			continue;
		own++;
		assert_true(gp_rail_is_usable(port));
		for (const struct gp_port *other = ports.items; other < ports.items + ports.count;
		     other++) {
			if (!gp_rail_is_usable(other))
				continue;
			assert_int_equal(other->link_layer, port->link_layer);
			if (nearness(gpu, other) < nearness(gpu, port))
				fail_msg("case %u: %s is nearer to GPU %u than %s", seed,
					 other->device, gpu, port->device);
		}
	}
	assert_int_equal(own > 0, usable > 0);
}

static void no_gpu_of_a_generated_machine_has_a_nearer_rail(void **state)
{
	(void)state;
	for (unsigned seed = 0; seed < 10000; seed++) {
		generate(seed);
		choose(NULL);
		for (unsigned gpu = 0; gpu < machine.gpu_count; gpu++)
			check_gpu(seed, gpu);
		for (unsigned i = 0; i < ports.count; i++)
			assert_int_equal(ports.items[i].gpus != 0,
					 gp_rail_is_usable(&ports.items[i]));
	}
}

#define TEST(name) cmocka_unit_test_setup(name, four_switches)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(c6_gpus_that_tie_share_the_rails_out_in_pci_order),
		TEST(c2_slower_cards_are_left_out),
		TEST(a_rail_that_has_trained_slow_is_still_a_rail),
		TEST(c4_link_layers_are_never_mixed),
		TEST(roce_rails_beat_infiniband_storage),
		TEST(a_gpu_with_a_dead_rail_borrows_one_and_never_storage),
		TEST(a_gpu_whose_nics_have_vanished_borrows_too),
		TEST(a_spare_port_that_is_down_is_uncabled_unless_listed),
		TEST(a_node_without_a_nic_has_no_rails),
		TEST(a_storage_card_on_the_switch_hides_no_dead_or_slow_rail),
		TEST(fast_roce_rails_beat_infiniband_storage_on_every_switch),
		TEST(a_replacement_of_another_model_is_a_rail),
		TEST(the_default_route_may_lead_through_a_rail),
		TEST(second_ports_without_a_cable_are_no_dead_rails),
		TEST(a_site_may_cable_one_card_of_each_switch),
		TEST(a_distant_dead_card_counts_if_it_evens_the_shares),
		TEST(no_gpu_of_a_generated_machine_has_a_nearer_rail),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
