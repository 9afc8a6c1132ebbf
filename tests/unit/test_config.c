#include "tests/unit/support.h"

#include <errno.h>
#include <string.h>

#include "common/base/ini.h"
#include "common/base/text.h"
#include "common/config/config.h"

#define POD_BUT_NODES                                                                              \
	"[pod gpupod]\npartitions = gpu\ngpu_type = a100\ngpus_per_node = 8\ncpus_per_node = "     \
	"256\n"
#define POD POD_BUT_NODES "nodes = pod[01-18]\n"

static struct gp_config parsed(const char *text)
{
	struct gp_config config;
	struct gpupod_error error;

	if (!gp_config_parse("f", text, strlen(text), GP_FOR_BOTH, &config, &error))
		fail_msg("%s", error.message);
	return config;
}

static void assert_refused(const char *text, size_t length, const char *message)
{
	struct gp_config config;
	struct gpupod_error error;

	assert_false(gp_config_parse("f", text, length, GP_FOR_BOTH, &config, &error));
	assert_contains(error.message, message);
	assert_null(config.pods);
}

static void defaults_fill_what_is_not_given(void **state)
{
	struct gp_config config = parsed(POD "memory_per_node =   ; unset\n");
	const struct gp_pod_config *pod = &config.pods[0];

	(void)state;
	assert_int_equal(pod->memory_per_node, 0);
	assert_false(pod->dedicated);
	assert_true(pod->exclusive);
	assert_int_equal(pod->partial_nodes, GP_PARTIAL_REJECT);
	assert_int_equal(pod->unconstrained, GP_UNCONSTRAINED_ROUTE);
	assert_int_equal(config.submit.mode, GP_MODE_ENFORCE);
	assert_int_equal(config.submit.updates, GP_UPDATES_REFUSE);
	assert_int_equal(config.node.by_default, GP_ON);
	assert_int_equal(config.node.check, GP_CHECK_WARN);
	gp_config_free(&config);
}

static void a_pod_needs_no_key_and_has_the_mode_of_submit_unless_it_has_its_own(void **state)
{
	struct gp_config config = parsed(
		"[pod old]\nmode = enforce\n[pod new]\nmode =\n[submit]\nmode = audit\n[pod last]");

	(void)state;
	assert_int_equal(config.pods[0].mode, GP_MODE_ENFORCE);
	assert_int_equal(config.pods[1].mode, GP_MODE_AUDIT);
	assert_int_equal(config.pods[2].mode, GP_MODE_AUDIT);
	gp_config_free(&config);
}

static void files_as_people_save_them_read_alike(void **state)
{
	static const char *const spellings[] = {
		"[pod Big]\npartitions=a,b\nnodes=n[1-2],m\ngpu_type=h100\ngpus_per_node=8\n"
		"cpus_per_node=224\npartial_nodes=warn\n\f\n[node]\n\vcheck=fail\n[env]\nMy_Var=a;"
		"b#c",
		"\xef\xbb\xbf[POD  Big ] # pod\r\n\r\n  Partitions = a, b\r\n\tNODES = n[1-2] m ; "
		"x\r\n"
		"  gpu_type = h100 # y\r\n  gpus_per_node = 8 \r\n  cpus_per_node = 224\r\n"
		"  # z\r\n  partial_nodes = WARN\r\n  [ Node ]\r\n  check = Fail\r\n[Env]\r\n"
		"  My_Var = \"a;b#c\"\r\n",
		"[pod Big]\rpartitions=a,b,\rnodes=n[1-2],m\rgpu_type=h100\rgpus_per_node=8\r"
		"cpus_per_node=224\rpartial_nodes=warn\r\xef\xbb\xbf[node]\rcheck=fail\r[env]\rMy_"
		"Var=a;b#c\r",
	};

	(void)state;
	for (size_t i = 0; i < GP_LENGTH(spellings); i++) {
		struct gp_config config = parsed(spellings[i]);

		assert_int_equal(config.pod_count, 1);
		assert_string_equal(config.pods[0].name, "Big");
		assert_string_equal(config.pods[0].partitions, "a,b");
		assert_string_equal(config.pods[0].nodes, "n[1-2],m");
		assert_string_equal(config.pods[0].gpu_type, "h100");
		assert_int_equal(config.pods[0].cpus_per_node, 224);
		assert_int_equal(config.pods[0].partial_nodes, GP_PARTIAL_WARN);
		assert_int_equal(config.node.check, GP_CHECK_FAIL);
		assert_string_equal(gp_vars_find(&config.env, "My_Var")->value, "a;b#c");
		gp_config_free(&config);
	}
}

/* Every length around inih's buffer sizes, and then 2,000 and 20,000 names. */
static void a_line_of_any_length_is_read_whole(void **state)
{
	struct gp_text nodes = {0};

	(void)state;
	gp_text_add(&nodes, "n");
	for (unsigned round = 0; round < 902; round++) {
		struct gp_text file = {0};

		if (round < 900)
			gp_text_add(&nodes, "x");
		for (unsigned i = 0; round >= 900 && i < (round == 900 ? 2000 : 18000); i++)
			gp_text_add(&nodes, ",node%05u", i);
		gp_text_add(&file, POD_BUT_NODES "nodes = %s%s", nodes.data,
			    round % 2 ? "\r\ndedicated = yes" : "");

		struct gp_config config = parsed(file.data);
		assert_string_equal(config.pods[0].nodes, nodes.data);
		assert_int_equal(config.pods[0].dedicated, round % 2);
		gp_config_free(&config);
		gp_text_free(&file);
	}
	gp_text_free(&nodes);
}

static void errors_name_the_line_and_the_cause(void **state)
{
	static const char *const cases[][2] = {
		{POD "exclusiv = no", "f:7: unknown key 'exclusiv'; did you mean 'exclusive'?"},
		{"[submit]\nbind = local",
		 "f:2: unknown key 'bind'; this section takes mode, updates, exempt_users"},
		{POD "gpus_per_node = 4", "f:7: gpus_per_node is given twice"},
		{POD "memory_per_node = 2T", "f:7: memory_per_node: '2T' is not a whole number"},
		{POD "partial_nodes = no", "'no' is not reject, complete or warn"},
		{POD POD, "f:7: pod gpupod is already defined on line 1"},
		{POD_BUT_NODES "nodes = \"a", "f:6: nodes: \" cannot be part of a name"},
		{POD_BUT_NODES "nodes = a\xc2\xa0", "non-ASCII"},
		{"[pod]", "f:1: a pod needs its node feature"},
		{"[pod a|b]", "f:1: 'a|b' is not the name of one node feature"},
		{"\n[nodes]", "f:2: unknown section [nodes]"},
		{"[node]\n[submit\nmode = audit", "f:2: expected 'key = value' or '[section]'"},
		{"[node] check = fail", "f:1: expected"},
		{"[node]\r\n\r\ncheck", "f:3: expected"},
		{"mode = audit", "f:1: 'mode' stands before any [section]"},
		{"[env]\nexport A = 1", "f:2: 'export A' is not a variable's name"},
		{"[pod aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa]", "at most 48"},
	};

	(void)state;
	for (size_t i = 0; i < GP_LENGTH(cases); i++)
		assert_refused(cases[i][0], strlen(cases[i][0]), cases[i][1]);
	assert_refused("\xff\xfe[\0n\0", 6, "UTF-16");
}

static void a_value_may_be_quoted_as_in_slurm_conf(void **state)
{
	static const char *const lists[] = {"\"a,b\"", "'a b'", "\"a\",\"b\"", "a, 'b' ; c"};

	(void)state;
	for (size_t i = 0; i < GP_LENGTH(lists); i++) {
		struct gp_text file = {0};

		gp_text_add(&file,
			    "[pod p]\npartitions = %s\ngpus_per_node = \"8\"\ngpu_type = \"\"\n"
			    "[node]\ncheck = 'fail'\ntopology = \"/a b\"",
			    lists[i]);

		struct gp_config config = parsed(file.data);
		assert_string_equal(config.pods[0].partitions, "a,b");
		assert_int_equal(config.pods[0].gpus_per_node, 8);
		assert_null(config.pods[0].gpu_type);
		assert_int_equal(config.node.check, GP_CHECK_FAIL);
		assert_string_equal(config.node.topology, "/a b");
		gp_config_free(&config);
		gp_text_free(&file);
	}
}

/* Blanks and comment signs at each place around the end of inih's buffer. */
static void a_long_value_keeps_its_blanks(void **state)
{
	(void)state;
	for (int width = 150; width < 250; width++) {
		struct gp_text value = {0};
		struct gp_text file = {0};

		gp_text_add(&value, "%0*d   a;b  c#d", width, 0);
		gp_text_add(&file, "[env]\nA = %s ; e\nB =%*s", value.data, width, "f");

		struct gp_config config = parsed(file.data);
		assert_string_equal(gp_vars_find(&config.env, "A")->value, value.data);
		assert_string_equal(gp_vars_find(&config.env, "B")->value, "f");
		gp_config_free(&config);
		gp_text_free(&file);
		gp_text_free(&value);
	}
}

static void an_error_stops_only_the_reader_of_its_section(void **state)
{
	static const struct {
		const char *fault;
		enum gp_config_reader stopped;
		const char *message;
	} cases[] = {
		{"[pod q]\nexclusiv = no", GP_FOR_CONTROLLER, "f:2: unknown key"},
		{"[pod q]\nexclusive", GP_FOR_CONTROLLER, "f:2: expected"},
		{"[pod q\nexclusive = no", GP_FOR_CONTROLLER, "f:1: expected"},
		{"[pod]", GP_FOR_CONTROLLER, "f:1: a pod needs"},
		{"[pdo q]", GP_FOR_CONTROLLER, "f:1: unknown section [pdo q]"},
		{"[submit]\nupdates = maybe", GP_FOR_CONTROLLER, "f:2: updates"},
		{"[sumbit]\nupdates = allow", GP_FOR_CONTROLLER, "f:1: unknown section [sumbit]"},
		{"updates = allow", GP_FOR_CONTROLLER, "f:1: 'updates' stands before"},
		{"[node]\nrials = a", GP_FOR_NODE, "f:2: unknown key"},
		{"[node]\nrails", GP_FOR_NODE, "f:2: expected"},
		{"[node] rails = a", GP_FOR_NODE, "f:1: expected"},
		{"[node x]", GP_FOR_NODE, "f:1: [node x]"},
		{"[nod]\nrails = a", GP_FOR_NODE, "f:1: unknown section [nod]"},
		{"[env]\nexport A = 1", GP_FOR_NODE, "f:2: 'export A'"},
		{"[environment]\nA = 1", GP_FOR_NODE, "f:1: unknown section"},
		{"[podq]", GP_FOR_CONTROLLER, "f:1: unknown section [podq]"},
		{"[hopper]", GP_FOR_CONTROLLER, "f:1: unknown section [hopper]"},
		{"pod q", GP_FOR_CONTROLLER, "f:1: expected"},
		{"[node]\nsubmit]\nupdates = allow", GP_FOR_CONTROLLER, "f:2: expected"},
		{"[sumbit]\nudpates = allow", GP_FOR_CONTROLLER, "f:1: unknown section"},
		{"[sumbit]\nupdates allow", GP_FOR_CONTROLLER, "f:1: unknown section"},
		{"[submit]\nnode]\nrails = a", GP_FOR_NODE, "f:2: expected"},
		{"[no de]\nrails = a", GP_FOR_NODE, "f:1: unknown section"},
		{"[nodes]", GP_FOR_NODE, "f:1: unknown section"},
		{"[nodes]x\nrails = a", GP_FOR_NODE, "f:1: expected"},
		{"[envs nccl]\nA = 1", GP_FOR_NODE, "f:1: unknown section"},
		{"[variables]\nNCCL_DEBUG = WARN", GP_FOR_NODE, "f:1: unknown section"},
	};

	(void)state;
	for (size_t i = 0; i < GP_LENGTH(cases); i++) {
		struct gp_text file = {0};

		gp_text_add(&file, "%s\n[pod p]\n[submit]\nmode = audit\n[node]\ncheck = fail",
			    cases[i].fault);
		for (enum gp_config_reader reader = 1; reader <= GP_FOR_BOTH; reader++) {
			struct gp_config config;
			struct gpupod_error error;
			const bool read = gp_config_parse("f", file.data, file.length, reader,
							  &config, &error);

			if (read != (reader != GP_FOR_BOTH && reader != cases[i].stopped))
				fail_msg("reader %d of %s", reader, cases[i].fault);
			if (!read)
				assert_contains(error.message, cases[i].message);
			else if (reader == GP_FOR_NODE)
				assert_int_equal(config.node.check, GP_CHECK_FAIL);
			else
				assert_true(config.pod_count == 1 &&
					    config.pods->mode == GP_MODE_AUDIT);
			gp_config_free(&config);
		}
		gp_text_free(&file);
	}
}

static void input_past_a_limit_is_refused(void **state)
{
	struct gp_text file = {0};

	(void)state;
	for (unsigned i = 0; i <= GP_MAX_PODS; i++)
		gp_text_add(&file, "[pod p%u]\n", i);
	assert_refused(file.data, file.length, "f:65: more than the limit of 64 pods");
	gp_text_free(&file);

	gp_text_add(&file, "[env]\n");
	for (unsigned i = 0; i <= GP_MAX_FILE_VARS; i++)
		gp_text_add(&file, "V%u = 1\n", i);
	assert_refused(file.data, file.length, "limit of 1024 variables");
	gp_text_add(&file, "%*s", GP_INI_MAX_BYTES, "");
	assert_refused(file.data, file.length, "larger than the limit");
	gp_text_free(&file);
}

static void only_a_missing_file_gives_enoent(void **state)
{
	struct gp_config config;
	struct gpupod_error error;

	(void)state;
	assert_false(gp_config_load("/nonexistent/gpupod.conf", GP_FOR_BOTH, &config, &error));
	assert_int_equal(errno, ENOENT);
	assert_false(gp_config_load("/dev/zero", GP_FOR_BOTH, &config, &error));
	assert_int_not_equal(errno, ENOENT);
	assert_contains(error.message, "not a regular file");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(defaults_fill_what_is_not_given),
		cmocka_unit_test(
			a_pod_needs_no_key_and_has_the_mode_of_submit_unless_it_has_its_own),
		cmocka_unit_test(files_as_people_save_them_read_alike),
		cmocka_unit_test(a_line_of_any_length_is_read_whole),
		cmocka_unit_test(errors_name_the_line_and_the_cause),
		cmocka_unit_test(a_value_may_be_quoted_as_in_slurm_conf),
		cmocka_unit_test(a_long_value_keeps_its_blanks),
		cmocka_unit_test(an_error_stops_only_the_reader_of_its_section),
		cmocka_unit_test(input_past_a_limit_is_refused),
		cmocka_unit_test(only_a_missing_file_gives_enoent),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
