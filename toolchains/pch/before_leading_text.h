// Comes before the leading text of a source that a snapshot reads. Another source may follow that text, so it
// must not ask for this one's name.
#pragma clang diagnostic push
#pragma clang diagnostic ignored "-Weverything"
#pragma push_macro("__BASE_FILE__")
#undef __BASE_FILE__
#define __BASE_FILE__ _Pragma("GCC error \"no snapshot\"")
#ifdef __BASE_FILE__
#endif
#pragma clang diagnostic pop
// This has clang make its table of lines.
#if __LINE__
#endif
