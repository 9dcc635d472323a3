#include "runtime/host.h"

#include "runtime/error.h"
#include "runtime/manifest.h"

#include <stdio.h>
#include <string.h>

#if defined(__x86_64__)
#include <cpuid.h>

static const char host_architecture[] = "x86_64";

/* The CPUID results that hold feature bits, each a leaf and a register. */
enum { L1_ECX, L1_EDX, L7_EBX, L7_ECX, L7_EDX, L7_1_EAX, EXTENDED_ECX, EXTENDED_EDX, WORD_COUNT };

/* The bits of XCR0 by which the operating system says that it saves a feature's registers. */
enum { YMM = 0x06, ZMM = 0xe6 };

typedef struct feature {
  const char *name;
  uint8_t word, bit, saved_state;
} feature;

static const feature features[] = {
    {"x87", L1_EDX, 0, 0},
    {"cx8", L1_EDX, 8, 0},
    {"cmov", L1_EDX, 15, 0},
    {"mmx", L1_EDX, 23, 0},
    {"fxsr", L1_EDX, 24, 0},
    {"sse", L1_EDX, 25, 0},
    {"sse2", L1_EDX, 26, 0},
    {"sse3", L1_ECX, 0, 0},
    {"pclmul", L1_ECX, 1, 0},
    {"ssse3", L1_ECX, 9, 0},
    {"fma", L1_ECX, 12, YMM},
    {"cx16", L1_ECX, 13, 0},
    {"sse4.1", L1_ECX, 19, 0},
    {"sse4.2", L1_ECX, 20, 0},
    {"crc32", L1_ECX, 20, 0},
    {"movbe", L1_ECX, 22, 0},
    {"popcnt", L1_ECX, 23, 0},
    {"aes", L1_ECX, 25, 0},
    {"xsave", L1_ECX, 26, YMM},
    {"avx", L1_ECX, 28, YMM},
    {"f16c", L1_ECX, 29, YMM},
    {"bmi", L7_EBX, 3, 0},
    {"avx2", L7_EBX, 5, YMM},
    {"bmi2", L7_EBX, 8, 0},
    {"avx512f", L7_EBX, 16, ZMM},
    {"avx512dq", L7_EBX, 17, ZMM},
    {"adx", L7_EBX, 19, 0},
    {"avx512ifma", L7_EBX, 21, ZMM},
    {"avx512cd", L7_EBX, 28, ZMM},
    {"avx512bw", L7_EBX, 30, ZMM},
    {"avx512vl", L7_EBX, 31, ZMM},
    {"avx512vbmi", L7_ECX, 1, ZMM},
    {"avx512vbmi2", L7_ECX, 6, ZMM},
    {"gfni", L7_ECX, 8, 0},
    {"vaes", L7_ECX, 9, YMM},
    {"vpclmulqdq", L7_ECX, 10, YMM},
    {"avx512vnni", L7_ECX, 11, ZMM},
    {"avx512bitalg", L7_ECX, 12, ZMM},
    {"avx512vpopcntdq", L7_ECX, 14, ZMM},
    {"avx512vp2intersect", L7_EDX, 8, ZMM},
    {"avx512fp16", L7_EDX, 23, ZMM},
    {"avxvnni", L7_1_EAX, 4, YMM},
    {"avx512bf16", L7_1_EAX, 5, ZMM},
    {"avxifma", L7_1_EAX, 23, YMM},
    {"sahf", EXTENDED_ECX, 0, 0},
    {"lzcnt", EXTENDED_ECX, 5, 0},
    {"sse4a", EXTENDED_ECX, 6, 0},
    {"prfchw", EXTENDED_ECX, 8, 0},
    {"64bit", EXTENDED_EDX, 29, 0},
};

typedef struct capabilities {
  unsigned words[WORD_COUNT];
  unsigned saved_state;
} capabilities;

/* CPUID is slow in a virtual machine, so callers ask once for all their features. */
static capabilities read_capabilities(void) {
  enum { OSXSAVE_BIT = 27 };
  capabilities host = {0};
  unsigned *words = host.words, last_subleaf = 0, unused = 0;
  __get_cpuid(1, &unused, &unused, &words[L1_ECX], &words[L1_EDX]);
  __get_cpuid(0x80000001, &unused, &unused, &words[EXTENDED_ECX], &words[EXTENDED_EDX]);
  __get_cpuid_count(7, 0, &last_subleaf, &words[L7_EBX], &words[L7_ECX], &words[L7_EDX]);
  if (last_subleaf >= 1)
    __cpuid_count(7, 1, words[L7_1_EAX], unused, unused, unused);
  if (words[L1_ECX] >> OSXSAVE_BIT & 1)
    __asm__ volatile("xgetbv" : "=a"(host.saved_state), "=d"(unused) : "c"(0));
  return host;
}

static bool offers(const capabilities *host, const feature *wanted) {
  return (host->words[wanted->word] >> wanted->bit & 1) &&
         (host->saved_state & wanted->saved_state) == wanted->saved_state;
}

#elif defined(__aarch64__)
#include <sys/auxv.h>

static const char host_architecture[] = "aarch64";

typedef struct feature {
  const char *name;
  unsigned long hwcap, hwcap2;
} feature;

static const feature features[] = {
    {"fp-armv8", HWCAP_FP, 0},
    {"neon", HWCAP_ASIMD, 0},
    {"aes", HWCAP_AES | HWCAP_PMULL, 0},
    {"sha2", HWCAP_SHA1 | HWCAP_SHA2, 0},
    {"crc", HWCAP_CRC32, 0},
    {"lse", HWCAP_ATOMICS, 0},
    {"fullfp16", HWCAP_FPHP | HWCAP_ASIMDHP, 0},
    {"rdm", HWCAP_ASIMDRDM, 0},
    {"rcpc", HWCAP_LRCPC, 0},
    {"dotprod", HWCAP_ASIMDDP, 0},
    {"fp16fml", HWCAP_ASIMDFHM, 0},
    {"sve", HWCAP_SVE, 0},
    {"sve2", 0, HWCAP2_SVE2},
    {"i8mm", 0, HWCAP2_I8MM},
    {"bf16", 0, HWCAP2_BF16},
};

typedef struct capabilities {
  unsigned long hwcap, hwcap2;
} capabilities;

static capabilities read_capabilities(void) {
  return (capabilities){getauxval(AT_HWCAP), getauxval(AT_HWCAP2)};
}

static bool offers(const capabilities *host, const feature *wanted) {
  return (host->hwcap & wanted->hwcap) == wanted->hwcap && (host->hwcap2 & wanted->hwcap2) == wanted->hwcap2;
}

#else
#error "Tenon runs on x86-64 and AArch64."
#endif

static bool has_feature(const capabilities *host, const char *name) {
  for (size_t i = 0; i < sizeof features / sizeof *features; ++i)
    if (strcmp(features[i].name, name) == 0)
      return offers(host, &features[i]);
  return false;
}

bool tenon_cpu_has_feature(const char *name) {
  capabilities host = read_capabilities();
  return name && has_feature(&host, name);
}

static bool is_listed(const char *name, const char *list) {
  const size_t length = strlen(name);
  for (const char *found = strstr(list, name); found; found = strstr(found + length, name))
    if ((found == list || found[-1] == ' ') && (found[length] == ' ' || found[length] == '\0'))
      return true;
  return false;
}

void tenon_host_missing_features(const char *wanted, char *missing, size_t capacity) {
  capabilities host = read_capabilities();
  missing[0] = '\0';
  for (size_t i = 0; i < sizeof features / sizeof *features; ++i)
    if (!offers(&host, &features[i]) && is_listed(features[i].name, wanted)) {
      size_t used = strlen(missing);
      snprintf(missing + used, capacity - used, " %s", features[i].name);
    }
}

tenon_error *tenon_host_check(const tenon_description *description) {
  if (strcmp(description->architecture, host_architecture) != 0)
    return tenon_fail(
        TENON_ERROR_UNSUPPORTED,
        "the artefact is for %s and this machine is %s; compile the model again with --cpu native",
        description->architecture, host_architecture);
  capabilities host = read_capabilities();
  char missing[512] = "";
  for (size_t i = 0; i < description->cpu_features.count; ++i) {
    const char *name = description->cpu_features.items[i];
    size_t used = strlen(missing);
    if (!has_feature(&host, name))
      snprintf(missing + used, sizeof missing - used, " %s", name);
  }
  if (missing[0] == '\0')
    return NULL;
  return tenon_fail(
      TENON_ERROR_UNSUPPORTED,
      "the artefact needs CPU features that this machine lacks:%s; compile the model again with --cpu native",
      missing);
}
