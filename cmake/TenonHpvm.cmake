# tenon_add_hpvm_program(name [EXCLUDE_FROM_ALL] SOURCES files... [OPTIONS flags of tenon cc...])
#
# Adds an executable whose sources `tenon cc` compiles. It is an ordinary target: its include directories and compile
# definitions apply to them, and it can link libraries, take more sources for the project's own compiler, and be
# installed.
function(tenon_add_hpvm_program name)
  cmake_parse_arguments(PARSE_ARGV 1 ARG "EXCLUDE_FROM_ALL" "" "SOURCES;OPTIONS")
  if(ARG_UNPARSED_ARGUMENTS OR NOT ARG_SOURCES)
    message(FATAL_ERROR "Write tenon_add_hpvm_program(${name} [EXCLUDE_FROM_ALL] SOURCES files... [OPTIONS flags...])")
  endif()
  if(NOT TARGET Tenon::tenon)
    message(FATAL_ERROR "tenon_add_hpvm_program needs the program `tenon`, which this installation lacks.")
  endif()

  set(folder ${CMAKE_CURRENT_BINARY_DIR}/CMakeFiles/${name}.hpvm)
  file(MAKE_DIRECTORY ${folder})
  set(includes $<TARGET_PROPERTY:${name},INCLUDE_DIRECTORIES>)
  set(definitions $<TARGET_PROPERTY:${name},COMPILE_DEFINITIONS>)
  set(units)
  foreach(source IN LISTS ARG_SOURCES)
    get_filename_component(path ${source} ABSOLUTE)
    get_filename_component(file_name ${source} NAME)
    list(LENGTH units number)
    set(unit ${folder}/${number}-${file_name}.o)
    add_custom_command(OUTPUT ${unit}
      COMMAND Tenon::tenon cc -c ${path} -o ${unit} -MD -MF ${unit}.d ${ARG_OPTIONS}
        "$<$<BOOL:${includes}>:-I$<JOIN:${includes},;-I>>" "$<$<BOOL:${definitions}>:-D$<JOIN:${definitions},;-D>>"
      DEPENDS ${path} Tenon::tenon
      DEPFILE ${unit}.d
      COMMENT "Compiling HPVM-C source ${source}"
      COMMAND_EXPAND_LISTS VERBATIM)
    list(APPEND units ${unit})
  endforeach()
  add_custom_command(OUTPUT ${folder}/program.o
    COMMAND Tenon::tenon cc ${units} --emit object -o ${folder}/program.o ${ARG_OPTIONS}
    DEPENDS ${units} Tenon::tenon
    COMMENT "Generating the code of HPVM-C program ${name}"
    VERBATIM)

  add_executable(${name} ${folder}/program.o)
  get_property(languages GLOBAL PROPERTY ENABLED_LANGUAGES)
  if(CXX IN_LIST languages)
    set(language CXX)
  else()
    set(language C)
  endif()
  # The runtime loads its GPU and NVDLA libraries from there.
  set(libraries $<TARGET_FILE_DIR:Tenon::hpvm_runtime>)
  set_target_properties(${name} PROPERTIES LINKER_LANGUAGE ${language} BUILD_RPATH ${libraries})
  if(ARG_EXCLUDE_FROM_ALL)
    set_target_properties(${name} PROPERTIES EXCLUDE_FROM_ALL ON)
  endif()
  set_property(TARGET ${name} APPEND PROPERTY LINK_LIBRARIES Tenon::hpvm_runtime stdc++ m)
endfunction()
