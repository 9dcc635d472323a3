#define _GNU_SOURCE
#include "runtime/artefact_file.h"

#include "runtime/error.h"
#include "runtime/format.h"
#include "runtime/manifest.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

/* One-to-one in each argument, so a change to any single word changes the checksum. */
static uint64_t mix(uint64_t state, uint64_t word) {
  return ((state << 29 | state >> 35) ^ word) * UINT64_C(0x9e3779b97f4a7c15);
}

uint64_t tenon_checksum(const void *bytes, size_t size) {
  const unsigned char *next = bytes;
  uint64_t state = size, word = 0;
  for (; size >= sizeof word; size -= sizeof word, next += sizeof word) {
    memcpy(&word, next, sizeof word);
    state = mix(state, word);
  }
  word = 0;
  memcpy(&word, next, size);
  return mix(state, word);
}

static tenon_error *cannot_read(void) {
  return tenon_fail(errno == ENOMEM || errno == EMFILE || errno == ENFILE ? TENON_ERROR_RESOURCES
                                                                          : TENON_ERROR_FILE,
                    "cannot read the file: %s", strerror(errno));
}

tenon_error *tenon_artefact_map(int descriptor, tenon_artefact_file *file) {
  struct stat status;
  if (fstat(descriptor, &status) != 0)
    return cannot_read();
  if (!S_ISREG(status.st_mode))
    return tenon_fail(TENON_ERROR_FILE, "an artefact must be a regular file, and this is a %s",
                      S_ISDIR(status.st_mode) ? "folder" : "pipe or device");
  if (status.st_size == 0)
    return tenon_fail(TENON_ERROR_FORMAT, "the file is empty");
  void *address = mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, descriptor, 0);
  if (address == MAP_FAILED)
    return cannot_read();
  *file = (tenon_artefact_file){address, (size_t)status.st_size};
  return NULL;
}

static tenon_error *map_file(const char *path, tenon_artefact_file *file) {
  /* Without O_NONBLOCK, opening a pipe would wait for a writer. */
  int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (descriptor < 0)
    return cannot_read();
  tenon_error *error = tenon_artefact_map(descriptor, file);
  close(descriptor);
  return error;
}

static tenon_error *damaged(const char *symptom) {
  return tenon_fail(TENON_ERROR_FORMAT, "the artefact is damaged: %s; copy or compile it again", symptom);
}

static bool starts_with(const tenon_artefact_file *file, const char *magic) {
  return file->size >= strlen(magic) && memcmp(file->bytes, magic, strlen(magic)) == 0;
}

static tenon_error *read_trailer(const tenon_artefact_file *file, tenon_trailer *trailer) {
  if (file->size >= sizeof *trailer)
    memcpy(trailer, file->bytes + file->size - sizeof *trailer, sizeof *trailer);
  if (trailer->magic != TENON_FORMAT_MAGIC) {
    if (starts_with(file, "TENONGPU"))
      return damaged("it was cut short");
    if (starts_with(file, ELFMAG))
      return tenon_fail(TENON_ERROR_FORMAT,
                        "the file has no manifest at its end: it is an artefact that was cut "
                        "short or stripped, or a library that Tenon did not write");
    return tenon_fail(TENON_ERROR_FORMAT, "the file is not a Tenon artefact; `tenon compile` writes one");
  }
  if (trailer->version != TENON_FORMAT_VERSION)
    return tenon_fail(TENON_ERROR_UNSUPPORTED,
                      "the artefact has format version %u and this runtime reads version %d; use a newer "
                      "runtime or compile the model again",
                      trailer->version, TENON_FORMAT_VERSION);
  size_t end = file->size - sizeof *trailer;
  if (trailer->manifest_size > end || trailer->manifest_offset != end - trailer->manifest_size)
    return damaged("its size is not the one recorded");
  return NULL;
}

static bool code_is_whole(const tenon_artefact_file *file, const tenon_description *description) {
  for (size_t i = 0; i < description->partition_count; ++i) {
    const tenon_partition *partition = &description->partitions[i];
    if (tenon_checksum(file->bytes + partition->code.offset, partition->code.size) !=
        partition->code_checksum)
      return false;
  }
  return true;
}

tenon_error *tenon_artefact_open(const char *path, tenon_artefact_file *file,
                                 tenon_description **description) {
  *description = NULL;
  TENON_RETURN_IF_ERROR(map_file(path, file));
  return tenon_artefact_read(file, description);
}

tenon_error *tenon_artefact_read(const tenon_artefact_file *file, tenon_description **description) {
  tenon_trailer trailer = {0};
  TENON_RETURN_IF_ERROR(read_trailer(file, &trailer));
  const unsigned char *manifest = file->bytes + trailer.manifest_offset;
  if (tenon_checksum(manifest, trailer.manifest_size) != trailer.manifest_checksum)
    return damaged("its manifest fails its checksum");
  TENON_RETURN_IF_ERROR(
      tenon_manifest_read(manifest, trailer.manifest_size, trailer.manifest_offset, description));
  if (code_is_whole(file, *description))
    return NULL;
  tenon_description_release(*description);
  *description = NULL;
  return damaged("its code fails its checksum");
}

void tenon_artefact_close(tenon_artefact_file *file) {
  if (file->bytes && !file->is_borrowed)
    munmap((void *)file->bytes, file->size);
}
