file(GLOB sources CONFIGURE_DEPENDS *.cpp)
tenon_cuda_module(tenon_emulator ${sources})
tenon_exports(tenon_emulator cu[A-Z]*)
target_compile_options(tenon_emulator PRIVATE -O2 -ffp-contract=off -fvisibility=hidden)
