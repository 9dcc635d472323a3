# How a folder under src/ becomes a library.

add_library(TenonLLVM INTERFACE)
target_include_directories(TenonLLVM SYSTEM INTERFACE ${LLVM_INCLUDE_DIRS})
target_link_libraries(TenonLLVM INTERFACE LLVM)

# MLIR's per-dialect targets would link static copies beside the shared library.
add_library(TenonMLIR INTERFACE)
target_include_directories(TenonMLIR SYSTEM INTERFACE ${MLIR_INCLUDE_DIRS} ${PROJECT_BINARY_DIR}/src)
target_link_libraries(TenonMLIR INTERFACE MLIR TenonLLVM)

# tenon_library(Name SOURCES files... [LINK libraries...] [PRECOMPILE headers...] [HOT])
# HOT marks a library whose loops run over whole tensors.
# Write each header as <folder/Name.h>. CMake gives any other form an absolute path, which defeats ccache.
function(tenon_library name)
  cmake_parse_arguments(ARG "HOT" "" "SOURCES;LINK;PRECOMPILE" ${ARGN})
  add_library(${name} STATIC ${ARG_SOURCES})
  target_include_directories(${name} PUBLIC
    $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/src> $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
  target_link_libraries(${name} PUBLIC ${ARG_LINK})
  if(ARG_HOT)
    target_compile_options(${name} PRIVATE -O2)
  endif()
  if(ARG_PRECOMPILE)
    target_precompile_headers(${name} PRIVATE ${ARG_PRECOMPILE})
    target_compile_options(${name} PRIVATE "SHELL:-Xclang -fno-pch-timestamp")
  endif()
endfunction()

# tenon_exports(module patterns...) gives a module its file's name as its SONAME, and hides all other symbols.
# Visibility alone would not, since the standard library's templates ask to be exported.
function(tenon_exports module)
  set(script ${CMAKE_CURRENT_BINARY_DIR}/${module}.map)
  file(CONFIGURE OUTPUT ${script} CONTENT "{ global: ${ARGN}; local: *; };\n")
  target_link_options(${module} PRIVATE LINKER:-soname,lib${module}.so "LINKER:--version-script=${script}")
  set_property(TARGET ${module} APPEND PROPERTY LINK_DEPENDS ${script})
endfunction()

# tenon_tablegen(Source.td Output.inc -gen-something...) also appends the output to `generated`.
function(tenon_tablegen source output)
  add_custom_command(OUTPUT ${output}
    COMMAND ${LLVM_TOOLS_BINARY_DIR}/mlir-tblgen ${ARGN} -I ${LLVM_PREFIX}/include -I ${CMAKE_CURRENT_SOURCE_DIR}
      ${CMAKE_CURRENT_SOURCE_DIR}/${source} --write-if-changed -o ${output} -d ${output}.d
    DEPENDS ${source}
    DEPFILE ${output}.d)
  set(generated ${generated} ${output} PARENT_SCOPE)
endfunction()
