// A bundle's OpenCL loader calls this in place of getenv, and so finds its drivers beside itself.
// The loader knows only absolute paths, and setting the variable would affect child processes.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static char *vendors;

// It runs before the program can leave the folder that a relative path started from.
__attribute__((constructor)) static void find_vendors(void) {
  Dl_info self;
  char *path = dladdr(&vendors, &self) ? realpath(self.dli_fname, NULL) : NULL;
  if (path && asprintf(&vendors, "%s/opencl-vendors", dirname(path)) < 0)
    vendors = NULL;
  free(path);
}

// Intel's CPU device finds its own folder in /proc/self/maps, and stops reading at a space.
static void explain_a_space(void) {
  char cpu[PATH_MAX];
  snprintf(cpu, sizeof cpu, "%s/intel-ocl-cpu.icd", vendors);
  if (strpbrk(vendors, " \t") && access(cpu, F_OK) == 0)
    fprintf(stderr, "warning: the CPU device cannot start from a path with a space: %s\n", vendors);
}

char *sycl_offload_getenv(const char *name) {
  char *value = getenv(name);
  if ((value && *value) || !vendors || strcmp(name, "OPENCL_VENDOR_PATH") != 0)
    return value;
  explain_a_space();
  return vendors;
}
