/* gcov writes its counts at exit, which a failed assert, a crash or an endless loop never reaches. */
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

void __gcov_dump(void);

static void dump(int number) {
    signal(number, SIG_DFL);
    __gcov_dump();
    raise(number);
}

__attribute__((constructor)) static void watch(void) {
    static const int fatal[] = {SIGABRT, SIGALRM, SIGBUS, SIGFPE, SIGILL, SIGSEGV};
    for (unsigned index = 0; index < sizeof fatal / sizeof *fatal; index++) {
        signal(fatal[index], dump);
    }
    const char *seconds = getenv("APRT_ALARM");
    if (seconds) {
        alarm((unsigned)atoi(seconds));
    }
}
