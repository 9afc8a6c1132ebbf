#include "tests/unit/support.h"

#include <string.h>

#include "common/base/array.h"
#include "common/base/text.h"
#include "common/profile/env_script.h"

static struct gpupod_error error;

/* What the script does to X: its value, or one of three words in brackets. */
static bool read_x(const char *text, size_t length, char result[64])
{
	struct gp_env_script script = {0};

	gp_vars_set(&script.values, "LIB", "/lib", GP_FROM_PROFILE);
	const bool read = gp_env_script_read(&script, "s.sh", text, length, &error);
	const struct gp_var *const x = gp_vars_find(&script.values, "X");

	if (gp_vars_find(&script.exported, "X"))
		gp_copy_string(result, 64, x ? x->value : "(computed)");
	else
		gp_copy_string(result, 64, gp_vars_find(&script.unset, "X") ? "(unset)" : "(none)");
	gp_env_script_free(&script);
	return read;
}

static void test_only_what_the_text_settles_is_taken(void **state)
{
	static const char *const cases[][2] = {
		{"export X=1", "1"},
		{"  export X=1  # why\r\n", "1"},
		{"export X=1\r\nexport X=a#b\r\n", "a#b"},
		{"export A=1 X=2; export B=3", "2"},
		{"export A=1 \\\n X=2", "2"},
		{"X=1\nexport X", "1"},
		{"export X=", ""},
		{"export X=\"a;b 'c' \\\" \\d\"'$e'\\ f", "a;b 'c' \" \\d$e f"},
		{"d=x\nexport X=${LIB}/$d:\"$LIB\"", "/lib/x:/lib"},
		{": \"${LIB:?Must set it}\"\nexport X=1", "1"},
		{"f() {\n for i in $(ls | awk '{print $1}'); do\n  if [[ $i =~ [0|8] ]]; then\n"
		 "   y=1\n  fi\n done\n}\nexport X=1",
		 "1"},
		{"if true; then y=1; fi; true && true\nexport X=1", "1"},
		{"case $y in\n a) y=1 ;;\nesac\nexport X=1", "1"},
		{"X=1", "(none)"},
		{"# export X=1\necho export X=1\necho 'a\nexport X=1'", "(none)"},
		{"export X=1\nunset X", "(unset)"},
		{"export X=$(hostname)", "(computed)"},
		{"export X=`hostname -s`", "(computed)"},
		{"export X=$HOME", "(computed)"},
		{"export X=${LIB:-/usr}", "(computed)"},
		{"export X=1\nX+=2", "(computed)"},
		{"export X=1\nif test -e /a; then\nexport X=2\nfi", "(computed)"},
		{"test -e /a && export X=2", "(computed)"},
		{"test -e /a ||\n export X=2", "(computed)"},
		{"case $y in\n a) export X=1 ;;\nesac", "(computed)"},
		{"nic=eth0\nfind_nic() {\nnic=$1\n}\nfind_nic\nexport X=$nic", "(computed)"},
		{"function f(){\nnic=$1\n}\nnic=eth0\nf\nexport X=$nic", "(computed)"},
		{"export X=1\ncat <<END\nexport X=2\nit's text\nEND\n", "1"},
		{"cat <<-'END' >/a\n\tif\n\tEND\nexport X=3", "3"},
		{"cat <<<END\nexport X=3", "3"},
	};
	char result[64];

	(void)state;
	for (size_t i = 0; i < GP_LENGTH(cases); i++) {
		assert_true(read_x(cases[i][0], strlen(cases[i][0]), result));
		if (strcmp(result, cases[i][1]) != 0)
			fail_msg("'%s', not '%s', for: %s", result, cases[i][1], cases[i][0]);
	}
}

static void test_damage_names_its_line(void **state)
{
	static const char open_quote[] = "export A=1\nexport X=\"cut sh";
	static const char with_nul[] = "\n\n\0export X=1";
	char result[64];

	(void)state;
	assert_false(read_x(open_quote, sizeof(open_quote) - 1, result));
	assert_string_equal(error.message, "s.sh:2: a quote is never closed");
	assert_false(read_x(with_nul, sizeof(with_nul) - 1, result));
	assert_string_equal(error.message, "s.sh:3: holds a NUL byte");
}

static void test_limits(void **state)
{
	struct gp_text text = {0};
	char result[64];

	(void)state;
	gp_text_add(&text, "export X=ab\n");
	for (unsigned i = 0; i < 100; i++)
		gp_text_add(&text, "X=$X$X\n");
	assert_true(read_x(text.data, text.length, result));
	assert_string_equal(result, "(computed)");

	for (unsigned i = 0; i <= GP_MAX_FILE_VARS; i++)
		gp_text_add(&text, "V%u=1\n", i);
	assert_false(read_x(text.data, text.length, result));
	assert_contains(error.message, "too many variables");
	gp_text_free(&text);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_only_what_the_text_settles_is_taken),
		cmocka_unit_test(test_damage_names_its_line),
		cmocka_unit_test(test_limits),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
