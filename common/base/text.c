#include "common/base/text.h"

#include <ctype.h>
#include <iconv.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define LAST_CHARACTER 0x10ffff
#define REPLACEMENT_CHARACTER "\xef\xbf\xbd"

static bool reserve(struct gp_text *text, size_t extra)
{
	const size_t needed = text->length + extra + 1;

	if (text->failed || needed <= text->capacity)
		return !text->failed;

	const size_t capacity = 2 * needed + 64;
	char *const data = realloc(text->data, capacity);
	if (!data) {
		text->failed = true;
		return false;
	}
	text->data = data;
	text->capacity = capacity;
	return true;
}

void gp_text_append(struct gp_text *text, const char *bytes, size_t length)
{
	if (!reserve(text, length))
		return;
	memcpy(text->data + text->length, bytes, length);
	text->length += length;
	text->data[text->length] = '\0';
}

void gp_text_vadd(struct gp_text *text, const char *format, va_list arguments)
{
	char usual[256];
	va_list again;

	va_copy(again, arguments);
	const int length = vsnprintf(usual, sizeof(usual), format, arguments);
	if (length < 0) {
		text->failed = true;
	} else if ((size_t)length < sizeof(usual)) {
		gp_text_append(text, usual, (size_t)length);
	} else if (reserve(text, (size_t)length)) {
		vsnprintf(text->data + text->length, (size_t)length + 1, format, again);
		text->length += (size_t)length;
	}
	va_end(again);
}

void gp_text_add(struct gp_text *text, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	gp_text_vadd(text, format, arguments);
	va_end(arguments);
}

void gp_text_put_number(struct gp_text *text, uint64_t number)
{
	char digits[20];
	size_t first = sizeof(digits);

	do {
		digits[--first] = (char)('0' + number % 10);
		number /= 10;
	} while (number > 0);
	gp_text_append(text, digits + first, sizeof(digits) - first);
}

void gp_text_separate(struct gp_text *text, const char *separator)
{
	if (text->length > 0)
		gp_text_append(text, separator, strlen(separator));
}

void gp_text_put_utf8(struct gp_text *text, const char *string)
{
	iconv_t decoder = iconv_open("WCHAR_T", "UTF-8");
	const char *const end = strchr(string, '\0');

	text->failed |= (intptr_t)decoder == -1;
	while (!text->failed && string < end) {
		wchar_t character = 0;
		char *from = (char *)string;
		char *to = (char *)&character;

		/* A call of iconv() for each ASCII byte would slow a step's end. */
		while (*from && isascii(*from))
			character = (unsigned char)*from++;
		if (!character)
			iconv(decoder, &from, &(size_t){(size_t)(end - string)}, &to,
			      &(size_t){sizeof(character)});
		/* glibc also decodes the longer sequences that UTF-8 once had. */
		if (character > 0 && character <= LAST_CHARACTER) {
			gp_text_append(text, string, (size_t)(from - string));
			string = from;
		} else {
			gp_text_put(text, REPLACEMENT_CHARACTER);
			string++;
		}
	}
	if ((intptr_t)decoder != -1)
		iconv_close(decoder);
}

void gp_text_pack(struct gp_text *text, const char *string)
{
	gp_text_append(text, string ? string : "", string ? strlen(string) + 1 : 1);
}

const char *gp_text_unpack(const char **cursor)
{
	const char *const string = *cursor;

	*cursor += strlen(string) + 1;
	return string;
}

const char *gp_text_string(const struct gp_text *text)
{
	return text->data ? text->data : "";
}

void gp_text_free(struct gp_text *text)
{
	free(text->data);
	*text = (struct gp_text){0};
}

void gp_format_line(char *line, size_t size, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(line, size, format, arguments);
	va_end(arguments);
	gp_make_printable(line);
}

bool gp_copy_string(char *target, size_t size, const char *source)
{
	const size_t length = strnlen(source, size - 1);

	memcpy(target, source, length);
	target[length] = '\0';
	return source[length] == '\0';
}
