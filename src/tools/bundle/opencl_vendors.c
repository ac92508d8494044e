// A bundle's OpenCL loader calls this in place of getenv, and so finds its drivers beside itself.
// The loader knows only absolute paths, and setting the variable would affect child processes.
#define _GNU_SOURCE
#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <libgen.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

static char libraries[PATH_MAX];
// Intel's CPU device finds its own folder in /proc/self/maps, and stops reading at a space. Under such a
// path it is loaded from this temporary folder, where every other file is a link into the bundle.
static char stand_in[PATH_MAX];
static pid_t maker;

typedef struct {
  char text[PATH_MAX + NAME_MAX + 2];
} Path;

static Path joined(const char *folder, const char *name) {
  Path path;
  snprintf(path.text, sizeof path.text, "%s/%s", folder, name);
  return path;
}

static bool has_space(const char *path) { return strpbrk(path, " \t\n\r\v\f"); }

// It runs before the program can leave the folder that a relative path started from.
__attribute__((constructor)) static void find_libraries(void) {
  Dl_info self;
  if (dladdr(libraries, &self) && realpath(self.dli_fname, libraries))
    dirname(libraries);
}

static bool copy(const char *from, const char *to) {
  const int source = open(from, O_RDONLY | O_CLOEXEC),
            target = open(to, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0700);
  ssize_t sent;
  while ((sent = sendfile(target, source, NULL, 1 << 30)) > 0 || (sent < 0 && errno == EINTR)) {
  }
  close(source);
  return close(target) == 0 && sent == 0;
}

static bool load_driver(const char *file, const char *place) {
  if (link(file, place) != 0 && !copy(file, place))
    return false;
  // Once it is loaded its name is enough, and a program that is killed leaves only links behind.
  return dlopen(place, RTLD_LAZY | RTLD_LOCAL) && unlink(place) == 0;
}

static bool mirror(const char *from, const char *to) {
  DIR *folder = opendir(from);
  char driver[NAME_MAX + 1] = "";
  bool done = folder;
  for (struct dirent *entry; done && (entry = readdir(folder));) {
    const Path file = joined(from, entry->d_name), place = joined(to, entry->d_name);
    if (strstr(entry->d_name, "libintelocl.so") == entry->d_name)
      strcpy(driver, entry->d_name);
    else if (entry->d_name[0] != '.' && strcmp(entry->d_name, "intel-ocl-cpu") != 0)
      done = symlink(file.text, place.text) == 0;
  }
  if (folder)
    closedir(folder);
  return done && (!*driver || load_driver(joined(from, driver).text, joined(to, driver).text));
}

static bool make_stand_in(void) {
  const char *temporary = secure_getenv("TMPDIR");
  char real[PATH_MAX];
  const bool is_fit = temporary && realpath(temporary, real) && !has_space(real);
  snprintf(stand_in, sizeof stand_in, "%s/sycl-offload-cpu-XXXXXX", is_fit ? real : "/tmp");
  if (!mkdtemp(stand_in))
    return false;
  maker = getpid();
  const Path device = joined(stand_in, "intel-ocl-cpu");
  return mirror(libraries, stand_in) && mkdir(device.text, 0700) == 0 &&
         mirror(joined(libraries, "intel-ocl-cpu").text, device.text);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk) {
  return remove(path), 0;
}

__attribute__((destructor)) static void remove_stand_in(void) {
  if (maker == getpid())
    nftw(stand_in, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
}

char *sycl_offload_getenv(const char *name) {
  static Path vendors;
  char *value = getenv(name);
  if ((value && *value) || !*libraries || strcmp(name, "OPENCL_VENDOR_PATH") != 0)
    return value;
  vendors = joined(libraries, "opencl-vendors");
  const bool has_cpu = access(joined(vendors.text, "intel-ocl-cpu.icd").text, F_OK) == 0;
  if (has_cpu && has_space(libraries) && !maker && !make_stand_in())
    fprintf(stderr,
            "warning: the CPU device cannot start from '%s', which has a space, nor from '%s'; set TMPDIR\n",
            libraries, stand_in);
  return access(vendors.text, F_OK) == 0 ? vendors.text : "/etc/OpenCL/vendors";
}
