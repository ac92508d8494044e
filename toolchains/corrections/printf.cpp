// Stands in for CUDA's `vprintf`, which lacks the sizes `hh`, `j`, `t` and `z`, and a precision of `*`. It
// puts the format and the arguments into the terms that CUDA has.
extern "C" __attribute__((sycl_device)) int vprintf(const char *format, void *arguments);

namespace {

bool is_among(char letter, const char *letters) {
  while (*letters && *letters != letter)
    ++letters;
  return *letters;
}

// Each argument is at the next multiple of its size.
struct Arguments {
  char *bytes;
  unsigned used = 0;

  template <class T> T &next() {
    used = (used + sizeof(T) - 1) / sizeof(T) * sizeof(T) + sizeof(T);
    return *reinterpret_cast<T *>(bytes + used - sizeof(T));
  }
};

struct Printer {
  // A conversion takes less than this of either buffer.
  static constexpr unsigned ROOM = 48;

  char text[384];
  alignas(8) char bytes[32 * 8];
  unsigned length = 0;
  Arguments arguments{bytes};
  int result = 0;

  void add(char letter) {
    if (length < sizeof text - 1)
      text[length++] = letter;
  }

  void add_number(unsigned number) {
    unsigned place = 1;
    while (number / place >= 10)
      place *= 10;
    for (; place > 0; place /= 10)
      add('0' + number / place % 10);
  }

  void flush() {
    text[length] = 0;
    result += vprintf(text, bytes);
    length = arguments.used = 0;
  }

  // From just after its `%`. Gives what follows it.
  const char *convert(const char *format, Arguments &given) {
    for (; is_among(*format, "-+ #.0123456789*"); ++format) {
      if (*format != '*') {
        add(*format);
      } else if (const int number = given.next<int>(); number >= 0) {
        add_number(number);
      } else if (format[-1] == '.') {
        --length; // A negative precision is none.
      } else {
        add('-'), add_number(-unsigned(number));
      }
    }
    int halvings = 0;
    bool is_long = false;
    for (; is_among(*format, "hljztL"); ++format)
      *format == 'h' ? ++halvings : is_long = true;

    const bool is_integer = is_among(*format, "diouxX");
    if (is_integer && is_long)
      add('l'), add('l');
    if (is_integer ? is_long : is_among(*format, "aAeEfFgGps")) {
      arguments.next<long>() = given.next<long>();
    } else if (is_integer || *format == 'c') {
      const int unused = halvings == 0 ? 0 : halvings == 1 ? 16 : 24;
      const unsigned high = given.next<unsigned>() << unused;
      arguments.next<unsigned>() = is_among(*format, "di") ? int(high) >> unused : high >> unused;
    }
    add(*format);
    return *format ? format + 1 : format;
  }
};

} // namespace

extern "C" __attribute__((sycl_device, noinline)) int __sycl_offload_vprintf(const char *format,
                                                                             char *arguments) {
  Printer printer;
  Arguments given{arguments};
  while (*format) {
    if (printer.length + Printer::ROOM > sizeof printer.text ||
        printer.arguments.used + 16 > sizeof printer.bytes)
      printer.flush();
    printer.add(*format);
    if (*format++ == '%')
      format = printer.convert(format, given);
  }
  printer.flush();
  return printer.result;
}
