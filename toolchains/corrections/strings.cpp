// C's string functions, which the toolchain's device libraries lack. A link compiles this for a target that
// needs one of them. It includes no header, so that takes a moment.
#define DEVICE extern "C" __attribute__((sycl_device))

using size_t = __SIZE_TYPE__;

namespace {

constexpr size_t UNLIMITED = ~size_t(0);

// C compares a `char` as an unsigned one.
int rank(char unit) { return static_cast<unsigned char>(unit); }
int rank(wchar_t unit) { return unit; }

template <class Unit> Unit *find(const Unit *text, Unit wanted, size_t count) {
  for (; count > 0; ++text, --count)
    if (*text == wanted)
      return const_cast<Unit *>(text);
  return nullptr;
}

template <class Unit> size_t length(const Unit *text) { return find(text, Unit(), UNLIMITED) - text; }

template <class Unit> int compare(const Unit *left, const Unit *right, size_t count, bool ends_at_null) {
  for (; count > 0; ++left, ++right, --count) {
    if (*left != *right)
      return rank(*left) < rank(*right) ? -1 : 1;
    if (ends_at_null && *left == 0)
      break;
  }
  return 0;
}

// The two may overlap.
template <class Unit> Unit *copy(Unit *to, const Unit *from, size_t count) {
  for (size_t step = 0; step < count; ++step) {
    const size_t at = to < from ? step : count - 1 - step;
    to[at] = from[at];
  }
  return to;
}

template <class Unit> Unit *fill(Unit *to, Unit value, size_t count) {
  for (size_t at = 0; at < count; ++at)
    to[at] = value;
  return to;
}

size_t length_within(const char *text, size_t most) {
  const char *end = find(text, '\0', most);
  return end ? end - text : most;
}

// How many of the first characters are in the set, or else how many are not.
size_t span(const char *text, const char *set, bool inside) {
  size_t count = 0;
  while (text[count] && (find(set, text[count], length(set)) != nullptr) == inside)
    ++count;
  return count;
}

size_t checked(size_t count, size_t room) {
  if (count > room)
    __builtin_trap();
  return count;
}

} // namespace

DEVICE size_t strlen(const char *text) { return length(text); }
DEVICE int strcmp(const char *left, const char *right) { return compare(left, right, UNLIMITED, true); }
DEVICE int strncmp(const char *left, const char *right, size_t most) {
  return compare(left, right, most, true);
}
DEVICE char *strchr(const char *text, int wanted) { return find(text, char(wanted), length(text) + 1); }
DEVICE size_t strspn(const char *text, const char *set) { return span(text, set, true); }
DEVICE size_t strcspn(const char *text, const char *set) { return span(text, set, false); }
DEVICE char *strcpy(char *to, const char *from) { return copy(to, from, length(from) + 1); }
DEVICE char *stpcpy(char *to, const char *from) { return strcpy(to, from) + length(from); }
DEVICE char *strcat(char *to, const char *from) { return strcpy(to + length(to), from), to; }

DEVICE char *strrchr(const char *text, int wanted) {
  for (size_t count = length(text) + 1; count > 0; --count)
    if (text[count - 1] == char(wanted))
      return const_cast<char *>(text + count - 1);
  return nullptr;
}

DEVICE char *strpbrk(const char *text, const char *set) {
  text += span(text, set, false);
  return *text ? const_cast<char *>(text) : nullptr;
}

DEVICE char *strstr(const char *text, const char *part) {
  for (const size_t count = length(part); compare(text, part, count, true) != 0; ++text)
    if (*text == 0)
      return nullptr;
  return const_cast<char *>(text);
}

DEVICE char *strncpy(char *to, const char *from, size_t size) {
  const size_t count = length_within(from, size);
  fill(to + count, '\0', size - count);
  return copy(to, from, count);
}

DEVICE char *strncat(char *to, const char *from, size_t most) {
  const size_t count = length_within(from, most);
  copy(to + length(to), from, count)[count] = 0;
  return to;
}

DEVICE char *memchr(const char *bytes, int wanted, size_t count) { return find(bytes, char(wanted), count); }
DEVICE int bcmp(const char *left, const char *right, size_t count) {
  return compare(left, right, count, false);
}
DEVICE char *memmove(char *to, const char *from, size_t count) { return copy(to, from, count); }

DEVICE size_t wcslen(const wchar_t *text) { return length(text); }
DEVICE wchar_t *wcschr(const wchar_t *text, wchar_t wanted) { return find(text, wanted, length(text) + 1); }
DEVICE int wcscmp(const wchar_t *left, const wchar_t *right) { return compare(left, right, UNLIMITED, true); }
DEVICE int wcsncmp(const wchar_t *left, const wchar_t *right, size_t most) {
  return compare(left, right, most, true);
}
DEVICE wchar_t *wmemchr(const wchar_t *text, wchar_t wanted, size_t count) {
  return find(text, wanted, count);
}
DEVICE int wmemcmp(const wchar_t *left, const wchar_t *right, size_t count) {
  return compare(left, right, count, false);
}
DEVICE wchar_t *wmemcpy(wchar_t *to, const wchar_t *from, size_t count) { return copy(to, from, count); }
DEVICE wchar_t *wmemmove(wchar_t *to, const wchar_t *from, size_t count) { return copy(to, from, count); }

// What `_FORTIFY_SOURCE` calls, with the room that the destination has.
DEVICE char *__memcpy_chk(char *to, const char *from, size_t count, size_t room) {
  return copy(to, from, checked(count, room));
}
DEVICE char *__memmove_chk(char *to, const char *from, size_t count, size_t room) {
  return copy(to, from, checked(count, room));
}
DEVICE char *__memset_chk(char *to, int value, size_t count, size_t room) {
  return fill(to, char(value), checked(count, room));
}
DEVICE char *__strcpy_chk(char *to, const char *from, size_t room) {
  return copy(to, from, checked(length(from) + 1, room));
}
DEVICE char *__stpcpy_chk(char *to, const char *from, size_t room) {
  return __strcpy_chk(to, from, room) + length(from);
}
DEVICE char *__strncpy_chk(char *to, const char *from, size_t size, size_t room) {
  return strncpy(to, from, checked(size, room));
}
DEVICE char *__strcat_chk(char *to, const char *from, size_t room) {
  checked(length(to) + length(from) + 1, room);
  return strcat(to, from);
}
DEVICE char *__strncat_chk(char *to, const char *from, size_t most, size_t room) {
  checked(length(to) + length_within(from, most) + 1, room);
  return strncat(to, from, most);
}
