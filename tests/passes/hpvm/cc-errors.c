// What `tenon cc` refuses in a command line, in its files and in its surroundings.

int main(void) { return 0; }

// RUN: rm -rf %t && mkdir -p %t && cd %t && cp %s main.c && tenon cc main.c -c
// DEFINE: %{expect} = FileCheck %s --check-prefix

// ---- Flags ----

// RUN: tenon cc main.c -d steps --working-dir steps -o accepted && not test -e steps
// RUN: not tenon cc -O2 2>&1 | %{expect} NOTHING
// NOTHING: name the files to build, as in: tenon cc main.c -o program
// RUN: not tenon cc main.c -I 2>&1 | %{expect} VALUE
// VALUE: -I needs a value after it
// RUN: not tenon cc -x rust main.c 2>&1 | %{expect} LANGUAGE
// LANGUAGE: -x rust: choose c, c++, assembler, assembler-with-cpp or none
// RUN: not tenon cc main.c -O7 2>&1 | %{expect} LEVEL
// LEVEL: there is no -O7;
// RUN: not tenon cc main.c '-###' 2>&1 | %{expect} DRY
// DRY: -###: each of clang's commands depends on the one before;
// RUN: not tenon cc main.c -emit-llvm 2>&1 | %{expect} BITCODE
// BITCODE: -emit-llvm: -c writes bitcode that a later tenon cc links, and --emit llvm the whole program as LLVM IR
// RUN: not tenon cc main.c -m32 2>&1 | %{expect} NARROW
// NARROW: -m32: programs are for 64-bit Linux;
// RUN: not tenon cc main.c --target reference 2>&1 | %{expect} REFERENCE
// REFERENCE: the reference target interprets a model and builds no program;
// RUN: not tenon cc main.c -o main.nvdla 2>&1 | %{expect} LOADABLE
// LOADABLE: main.nvdla: a .nvdla file needs --target nvdla

// ---- Files ----

// RUN: not tenon cc main.c -o main.c 2>&1 | %{expect} REPLACE
// REPLACE: writing main.c would replace a file that this command reads;
// RUN: not tenon cc -c main.o 2>&1 | %{expect} SOURCE
// SOURCE: -c compiles sources, and main.o is not named like one;
// RUN: not tenon cc -c main.c %s -o both.o 2>&1 | %{expect} SEVERAL
// SEVERAL: -o names one file, but each of 2 sources would write its own
// RUN: not tenon cc - < main.c 2>&1 | %{expect} STDIN
// STDIN: say which language standard input has, with -x c or -x c++
// RUN: not tenon cc model.onnx 2>&1 | %{expect} MODEL
// MODEL: model.onnx is not C or C++;
// RUN: not tenon cc main.c program 2>&1 | %{expect} OUTPUT
// OUTPUT: 'program'{{.*}}. If it is the program to write, put -o before it
// RUN: not tenon cc main.o main.c 2>&1 | %{expect} TWICE
// TWICE: main.c cannot be linked with the files before it: {{.*}}main

// RUN: echo 'no IR' > text.ll
// RUN: not tenon cc text.ll 2>&1 | %{expect} TEXT
// TEXT: text.ll:1: {{.*}}. Compile its source again with tenon cc -c
// RUN: echo 'define i32 @f() { %%a = add i32 %%a, 1  ret i32 %%a }' > invalid.ll
// RUN: not tenon cc invalid.ll 2>&1 | %{expect} INVALID
// INVALID: invalid.ll is not valid LLVM IR:
// RUN: echo '!llvm.module.flags = !{!0} !0 = !{i32 7, !"tenon.unit_version", i32 99}' > newer.ll
// RUN: not tenon cc newer.ll 2>&1 | %{expect} NEWER
// NEWER: newer.ll, a file from tenon cc -c, has version 99, and this Tenon reads up to version
// RUN: %python -c "open('cut.a', 'w').write('!<arch>\nmain.o/')"
// RUN: not tenon cc main.c cut.a 2>&1 | %{expect} CUT
// CUT: cut.a is damaged:
// RUN: echo 'void __hpvm__hint(int); void leaf(void) { __hpvm__hint(1); }' > leaf.c
// RUN: %hpvm-clang leaf.c -o leaf.bc && llc -filetype=obj leaf.bc -o leaf.o
// RUN: not tenon cc main.c leaf.o 2>&1 | %{expect} NATIVE
// NATIVE: leaf.o calls __hpvm__hint, but is already machine code;
// RUN: echo 'target triple = "riscv64-unknown-linux-gnu"' > foreign.ll
// RUN: not tenon cc foreign.ll 2>&1 | %{expect} FOREIGN
// FOREIGN: the code is for riscv64, and Tenon has the runtime only for this machine's architecture;
// RUN: not tenon cc main.o foreign.ll 2>&1 | %{expect} MIXED
// MIXED: foreign.ll is for riscv64, and main.o for {{.*}}; compile both with the same --cpu

// ---- What clang rejects ----

// RUN: echo 'int broken(' > broken.c
// RUN: not tenon cc broken.c 2>&1 | %{expect} BROKEN
// RUN: not tenon cc broken.c -c 2>&1 | %{expect} BROKEN
// BROKEN: broken.c:1:
// BROKEN: clang could not compile broken.c
// RUN: echo 'int main(void) { __asm__("no_such_instruction"); }' > assembly.c
// RUN: not tenon cc assembly.c 2>&1 | %{expect} GENERATE
// GENERATE: clang could not generate the program's code
// RUN: not tenon cc main.o -lno_such_library 2>&1 | %{expect} LINK
// LINK: linking a.out failed
// RUN: not tenon cc -print-no-such-thing 2>&1 | %{expect} ANSWER
// ANSWER: clang could not answer

// ---- The installation ----

// RUN: not env TENON_CLANG=%t/absent tenon cc main.c 2>&1 | %{expect} ABSENT
// ABSENT: absent' is not a program. Install it (on Debian, sudo apt-get install clang-{{[0-9]+}}), or name it in TENON_CLANG
// RUN: printf '#!/bin/sh\ntest "$1" = --version && exec clang --version\nkill -TERM $$\n' > dying && chmod +x dying
// RUN: not env TENON_CLANG=%t/dying tenon cc main.c 2>&1 | %{expect} DYING
// DYING: running '{{.*}}dying' failed:
// RUN: mkdir -p bare/bin && %python -c "import shutil; shutil.copy(shutil.which('tenon'), 'bare/bin')"
// RUN: not %t/bare/bin/tenon cc main.c 2>&1 | %{expect} BARE
// RUN: rm -r bare
// BARE: hpvm.h is missing, and programs are built with it;

// RUN: not test -e a.out
