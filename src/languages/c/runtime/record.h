/* Reports the calls and lines of the project's functions. src/record/mod.rs has the format.
 *
 * It comes first in a file, so in C it includes nothing: the file may yet choose what the system's
 * headers declare. It follows a pointer only after the kernel has read from it. */
#ifndef APRT_RECORD_H
#define APRT_RECORD_H
#pragma GCC system_header
#pragma GCC diagnostic ignored "-Wdeclaration-after-statement"
#pragma GCC diagnostic ignored "-Wmisleading-indentation"

#define APRT_SHARED __attribute__((weak, visibility("default")))
#define APRT_QUOTE(text) #text
#define APRT_LABEL(prefix, name) __asm__(APRT_QUOTE(prefix) #name)
#define APRT_LIBC(name) APRT_LABEL(__USER_LABEL_PREFIX__, name)
enum { APRT_ITEMS = 12, APRT_DEPTH = 3, APRT_LETTERS = 200, APRT_LINE = 16384 };

#ifdef __cplusplus
extern "C" {
#endif
char *aprt_getenv(const char *) APRT_LIBC(getenv);
int aprt_getpid(void) APRT_LIBC(getpid);
int aprt_pipe(int *) APRT_LIBC(pipe);
long aprt_read(int, void *, __SIZE_TYPE__) APRT_LIBC(read);
long aprt_write(int, const void *, __SIZE_TYPE__) APRT_LIBC(write);
void *aprt_fopen(const char *, const char *) APRT_LIBC(fopen);
int aprt_fileno(void *) APRT_LIBC(fileno);
int aprt_fscanf(void *, const char *, ...) APRT_LIBC(fscanf);
#ifdef __APPLE__
int *aprt_errno(void) APRT_LIBC(__error);
#else
int *aprt_errno(void) APRT_LIBC(__errno_location);
#endif

struct aprt_call {
    unsigned long number;
    int routine, stream;
};
struct aprt_stream {
    unsigned long count, next_gap, head, start, end;
};
APRT_SHARED struct aprt_state {
    struct aprt_stream streams[2];
    unsigned long calls;
    int log, pipe[2], ready;
} aprt_state = {{{0}}};
APRT_SHARED __thread struct aprt_line {
    char text[APRT_LINE];
    int length, error;
} aprt_line = {{0}};

#define APRT_ADD(...)                                                                                                  \
    (aprt_line.length < APRT_LINE - 400                                                                                \
         ? aprt_line.length += __builtin_snprintf(aprt_line.text + aprt_line.length, 400, __VA_ARGS__)                 \
         : 0)

APRT_SHARED void aprt_open(void) {
    char path[4096];
    const char *folder = aprt_getenv("APRT_TRACE");
    int error = *aprt_errno();
    int number;
    void *log;
    __builtin_snprintf(path, sizeof path, "%s/%d.log", folder ? folder : "", aprt_getpid());
    log = folder && !aprt_pipe(aprt_state.pipe) ? aprt_fopen(path, "a") : 0;
    aprt_state.log = log ? aprt_fileno(log) : -1;
    for (number = 0; log && number < 2; number++) {
        struct aprt_stream *stream = &aprt_state.streams[number];
        void *window;
        __builtin_snprintf(path, sizeof path, "%s/window-%d", folder, number);
        if ((window = aprt_fopen(path, "r"))) aprt_fscanf(window, "%lu %lu %lu", &stream->head, &stream->start, &stream->end);
    }
    aprt_state.ready = 1;
    *aprt_errno() = error;
}

APRT_SHARED void aprt_begin(char mark, unsigned long call, int place) {
    aprt_line.error = *aprt_errno();
    aprt_line.length = 0;
    APRT_ADD("%c\t%lu\t%lu\t%d", mark, mark == 'g' ? aprt_state.streams[place].count : (unsigned long)&aprt_line, call, place);
}

APRT_SHARED void aprt_send(void) {
    aprt_line.text[aprt_line.length++] = '\n';
    aprt_write(aprt_state.log, aprt_line.text, aprt_line.length);
    *aprt_errno() = aprt_line.error;
}

/* Counts a report, and says whether it is wanted. */
APRT_SHARED int aprt_on(int number) {
    struct aprt_stream *stream = &aprt_state.streams[number];
    unsigned long count = __sync_add_and_fetch(&stream->count, 1);
    if (!aprt_state.ready) aprt_open();
    if (count <= stream->head || (count >= stream->start && count < stream->end)) return 1;
    if (count >= stream->next_gap) {
        stream->next_gap = count + 512 + (count >> 12);
        aprt_begin('g', 0, number);
        aprt_send();
    }
    return 0;
}

APRT_SHARED void aprt_leave(struct aprt_call *call) {
    if (aprt_on(call->stream)) aprt_begin('e', call->number, call->routine), aprt_send();
}

APRT_SHARED int aprt_readable(const volatile void *address) {
    char byte;
    return address && aprt_write(aprt_state.pipe[1], (const void *)address, 1) == 1 &&
           aprt_read(aprt_state.pipe[0], &byte, 1) == 1;
}

/* A literal in C's notation, inside a JSON string. Without a length, it ends at a zero. */
APRT_SHARED void aprt_letters(const char *text, long length, char quote) {
    long at = 0;
    APRT_ADD(quote == '"' ? "\\\"" : "'");
    for (; at != length && at < APRT_LETTERS; at++) {
        unsigned char letter;
        if ((at == 0 || (unsigned long)(text + at) % 4096 == 0) && !aprt_readable(text + at)) break;
        if (!(letter = text[at]) && length < 0) break;
        if (letter == '\n') APRT_ADD("\\\\n");
        else if (letter < ' ') APRT_ADD("\\\\x%02x", letter);
        else APRT_ADD(letter == '"' || letter == '\\' ? "\\\\\\%c" : "%c", letter);
    }
    APRT_ADD(quote == '"' ? "\\\"%s" : "'%s", at == APRT_LETTERS && at != length ? "\\u2026" : "");
}

APRT_SHARED void aprt_nothing(int unused, ...) { APRT_ADD("null"); }
APRT_SHARED void aprt_signed(int unused, long long value) { APRT_ADD("\"%lld\"", value); }
APRT_SHARED void aprt_unsigned(int unused, unsigned long long value) { APRT_ADD("\"%llu\"", value); }
APRT_SHARED void aprt_real(int unused, long double value) { APRT_ADD("\"%.15Lg\"", value); }
APRT_SHARED void aprt_truth(int unused, int value) { APRT_ADD(value ? "\"true\"" : "\"false\""); }
APRT_SHARED void aprt_letter(int unused, char value) { APRT_ADD("\""), aprt_letters(&value, 1, '\''), APRT_ADD("\""); }
APRT_SHARED void aprt_address(const volatile void *value) { value ? APRT_ADD("\"&\\u2026\"") : APRT_ADD("\"NULL\""); }
APRT_SHARED void aprt_text(int unused, const char *value) {
    if (aprt_readable(value)) APRT_ADD("\""), aprt_letters(value, -1, '"'), APRT_ADD("\"");
    else aprt_address(value);
}

#define APRT_ENTER(routine, stream)                                                                                    \
    struct aprt_call aprt_call __attribute__((cleanup(aprt_leave))) = {                                                \
        __sync_add_and_fetch(&aprt_state.calls, 1), routine, stream}
#define APRT_SHOW(value) (APRT_ADD("\t"), APRT_VIEW(value))
#define APRT_SHOW_IF(pointer, value) (aprt_readable(pointer) ? (void)APRT_SHOW(value) : (void)APRT_ADD("\tnull"))

#ifndef __cplusplus

APRT_SHARED void aprt_pointer(int unused, ...) {
    __builtin_va_list rest;
    __builtin_va_start(rest, unused);
    aprt_address(__builtin_va_arg(rest, void *));
    __builtin_va_end(rest);
}
#define APRT_VIEW(value)                                                                                               \
    (__extension__ _Generic((value), _Bool: aprt_truth, char: aprt_letter, signed char: aprt_signed,                   \
         short: aprt_signed, int: aprt_signed, long: aprt_signed, long long: aprt_signed,                              \
         unsigned char: aprt_unsigned, unsigned short: aprt_unsigned, unsigned: aprt_unsigned,                         \
         unsigned long: aprt_unsigned, unsigned long long: aprt_unsigned, float: aprt_real, double: aprt_real,         \
         long double: aprt_real, char *: aprt_text, const char *: aprt_text,                                           \
         default: __builtin_choose_expr(__builtin_classify_type(value) == 5, aprt_pointer, aprt_nothing))(0, value))
#define APRT_RESULT(...)                                                                                               \
    __extension__({                                                                                                    \
        __auto_type aprt_result = (__VA_ARGS__);                                                                       \
        if (aprt_on(aprt_call.stream))                                                                                 \
            aprt_begin('r', aprt_call.number, aprt_call.routine), APRT_SHOW(aprt_result), aprt_send();                 \
        aprt_result;                                                                                                   \
    })

#else
}
extern "C++" {
#include <array>
#include <deque>
#include <map>
#include <set>
#include <string>
#include <type_traits>
#include <unordered_map>
#include <vector>

namespace aprt {
/* Specialised for what can be read without the program's own code. */
template <class T, class = void> struct Viewer {
    static void view(const T &, int depth) { APRT_ADD(depth ? "\"{\\u2026}\"" : "null"); }
};
template <class T> void view(const T &value, int depth) { Viewer<typename std::remove_cv<T>::type>::view(value, depth); }
inline void view(bool value, int) { aprt_truth(0, value); }
inline void view(char value, int) { aprt_letter(0, value); }
inline void view(char *value, int) { aprt_text(0, value); }
inline void view(const char *value, int) { aprt_text(0, value); }
inline void view(decltype(nullptr), int) { aprt_address(0); }
inline void view(const std::string &value, int) {
    APRT_ADD("[\""), aprt_letters(value.data(), value.size(), '"'), APRT_ADD("\",%zu]", value.size());
}

template <class T> struct Viewer<T, typename std::enable_if<std::is_arithmetic<T>::value || std::is_enum<T>::value>::type> {
    static void view(T value, int) {
        if (std::is_floating_point<T>::value) aprt_real(0, (long double)value);
        else if (std::is_unsigned<T>::value) aprt_unsigned(0, (unsigned long long)value);
        else aprt_signed(0, (long long)value);
    }
};
template <class T> struct Viewer<T *> {
    static void view(T *value, int) { aprt_address((const volatile void *)value); }
};
template <class A, class B> struct Viewer<std::pair<A, B>> {
    static void view(const std::pair<A, B> &value, int depth) {
        APRT_ADD("[\"{\",\"}\",2,[[\"\","), aprt::view(value.first, depth + 1);
        APRT_ADD("],[\"\","), aprt::view(value.second, depth + 1), APRT_ADD("]]]");
    }
};
struct Items {
    template <class T> static void view(const T &items, int depth) {
        int shown = 0;
        APRT_ADD("[\"{\",\"}\",%zu,[", items.size());
        for (const auto &item : items) {
            if (shown == APRT_ITEMS || depth >= APRT_DEPTH || aprt_line.length > APRT_LINE / 8) break;
            APRT_ADD(shown++ ? ",[\"\"," : "[\"\","), aprt::view(item, depth + 1), APRT_ADD("]");
        }
        APRT_ADD("]]");
    }
};
template <class... T> struct Viewer<std::vector<T...>> : Items {};
template <class... T> struct Viewer<std::deque<T...>> : Items {};
template <class... T> struct Viewer<std::set<T...>> : Items {};
template <class... T> struct Viewer<std::map<T...>> : Items {};
template <class... T> struct Viewer<std::unordered_map<T...>> : Items {};
template <class T, std::size_t N> struct Viewer<std::array<T, N>> : Items {};

template <class T> T &&result(const aprt_call &call, T &&value) {
    if (aprt_on(call.stream)) aprt_begin('r', call.number, call.routine), APRT_ADD("\t"), aprt::view(value, 0), aprt_send();
    return static_cast<T &&>(value);
}
}
}
#define APRT_VIEW(value) ::aprt::view(value, 0)
#define APRT_RESULT(...) ::aprt::result(aprt_call, (__VA_ARGS__))
#endif
#endif
