// The watched run preloads this. Code that was built with -finstrument-functions then logs each function that is
// called, once, as its offset and the file of machine code that holds it.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

// A shared ASan otherwise refuses to start after another library.
const char *__asan_default_options(void) { return "verify_asan_link_order=0"; }

void __cyg_profile_func_enter(void *function, void *caller) {
    // Two functions that share a slot are only logged more often.
    static void *logged[1000003];
    void **slot = &logged[(size_t)function % (sizeof logged / sizeof *logged)];
    if (*slot == function) return;
    *slot = function;

    int error = errno;
    char program[4096] = "";
    const char *log = getenv("VERIDOR_WATCH_LOG");
    struct link_map *module;
    Dl_info unused;
    if (log && dladdr1(function, &unused, (void **)&module, RTLD_DL_LINKMAP) &&
        readlink("/proc/self/exe", program, sizeof program - 1) > 0) {
        int file = open(log, O_WRONLY | O_APPEND | O_CREAT, 0600);
        dprintf(file, "0x%zx %s\n", (size_t)function - module->l_addr, *module->l_name ? module->l_name : program);
        close(file);
    }
    errno = error;
}
