#include "base/text.h"

#include <string.h>

struct text text_over(char *storage, size_t capacity) {
  storage[0] = '\0';
  return (struct text){.bytes = storage, .capacity = capacity};
}

void text_append(struct text *text, const char *bytes, size_t count) {
  size_t fitting = min_size(count, text->capacity - 1 - text->length);
  memcpy(text->bytes + text->length, bytes, fitting);
  text->length += fitting;
  text->bytes[text->length] = '\0';
  text->truncated |= fitting < count;
}

static void append_number(struct text *text, uint64_t value, unsigned base, size_t width) {
  char digits[sizeof "18446744073709551615"];
  size_t count = 0;
  do {
    digits[sizeof digits - ++count] = "0123456789abcdef"[value % base];
    value /= base;
  } while (value || count < width);
  text_append(text, digits + sizeof digits - count, count);
}

static void append_signed(struct text *text, int64_t value, size_t width) {
  if (value < 0) text_append(text, "-", 1);
  append_number(text, value < 0 ? -(uint64_t)value : (uint64_t)value, 10, width);
}

void text_vformat(struct text *text, const char *format, va_list arguments) {
  for (const char *at = format; *at; at++) {
    if (*at != '%' || *++at == '%') {
      text_append(text, at, 1);
      continue;
    }
    size_t width = 0;
    size_t precision = SIZE_MAX;
    if (*at == '0') {
      width = (size_t)(at[1] - '0');
      at += 2;
    } else if (*at == '.') {
      precision = (size_t)va_arg(arguments, int);
      at += 2;
    }
    bool wide = *at == 'z' || *at == 'l';
    at += wide;
    if (*at == 's') {
      const char *string = va_arg(arguments, const char *);
      text_append(text, string, strnlen(string, min_size(precision, text->capacity)));
    } else if (*at == 'c') {
      char character = (char)va_arg(arguments, int);
      text_append(text, &character, 1);
    } else if (*at == 'd') {
      append_signed(text, wide ? va_arg(arguments, int64_t) : va_arg(arguments, int), width);
    } else if (*at == 'p') {
      text_append(text, "0x", 2);
      append_number(text, (uintptr_t)va_arg(arguments, void *), 16, 0);
    } else {
      uint64_t value = wide ? va_arg(arguments, uint64_t) : va_arg(arguments, unsigned);
      append_number(text, value, *at == 'x' ? 16 : 10, width);
    }
  }
}

void text_format(struct text *text, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  text_vformat(text, format, arguments);
  va_end(arguments);
}

static unsigned digit_value(char character) {
  if (character >= '0' && character <= '9') return (unsigned)(character - '0');
  if (character >= 'a' && character <= 'f') return (unsigned)(character - 'a' + 10);
  return UINT8_MAX;
}

uint64_t text_read_number(const char **cursor, unsigned base) {
  const char *at = *cursor;
  while (*at == ' ' || *at == '\t') at++;
  uint64_t value = 0;
  for (; digit_value(*at) < base; at++) {
    if (__builtin_mul_overflow(value, base, &value) ||
        __builtin_add_overflow(value, digit_value(*at), &value))
      value = UINT64_MAX;
  }
  *cursor = at;
  return value;
}

const char *text_after(const char *string, const char *prefix) {
  size_t length = strlen(prefix);
  return strncmp(string, prefix, length) == 0 ? string + length : NULL;
}
