/* Allocations that fail on demand, in programs linked with $(fallible_ldflags). Include it once. */
#ifndef GPUPOD_TESTS_FALLIBLE_H
#define GPUPOD_TESTS_FALLIBLE_H

#include <stdbool.h>
#include <stddef.h>

/* NOLINTBEGIN(bugprone-reserved-identifier): the names of the linker's --wrap, and ASan's */

/* Recording a stack for each of the many allocations would take most of the time. */
const char *__asan_default_options(void)
{
	return "malloc_context_size=0:quarantine_size_mb=4";
}

/* The allocation that brings this to 0 fails. Other threads' do not count. */
static _Thread_local long countdown;

#define FALLIBLE(name, parameters, arguments, counted)                                             \
	void *__real_##name parameters;                                                            \
	void *__wrap_##name parameters                                                             \
	{                                                                                          \
		return (counted) && --countdown == 0 ? NULL : __real_##name arguments;             \
	}

/* clang-format off */
FALLIBLE(malloc, (size_t size), (size), true)
FALLIBLE(calloc, (size_t count, size_t size), (count, size), true)
FALLIBLE(realloc, (void *old, size_t size), (old, size), true)
FALLIBLE(reallocarray, (void *old, size_t count, size_t size), (old, count, size), true)
FALLIBLE(strdup, (const char *text), (text), true)
FALLIBLE(strndup, (const char *text, size_t length), (text, length), true)
/* clang-format on */
/* NOLINTEND(bugprone-reserved-identifier) */

#endif
