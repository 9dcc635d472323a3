/* An artefact's bytes. The path is opened once, so all that is read comes from one file. */
#ifndef TENON_RUNTIME_ARTEFACT_FILE_H
#define TENON_RUNTIME_ARTEFACT_FILE_H

#include <tenon/runtime.h>

typedef struct tenon_artefact_file {
  const unsigned char *bytes;
  size_t size;
} tenon_artefact_file;

/* Maps the file, reads its manifest and checks its code's checksums; touches no weights. `file` starts as
 * zeros, and needs closing even after an error. */
tenon_error *tenon_artefact_open(const char *path, tenon_artefact_file *file,
                                 tenon_description **description);
void tenon_artefact_close(tenon_artefact_file *file);

#endif
