# What goes into a wheel, beside the package's Python files.

# The program finds its data in ../share/tenon, and its libraries in ../lib. Unlike a RUNPATH, an RPATH also holds
# for the libraries that those need, and comes before LD_LIBRARY_PATH.
set_target_properties(tenon PROPERTIES INSTALL_RPATH "$ORIGIN/../lib")
target_link_options(tenon PRIVATE LINKER:--disable-new-dtags)
install(TARGETS tenon DESTINATION tenon/bin)
install(DIRECTORY share/tenon DESTINATION tenon/share)
install(TARGETS tenon_python tenon_nvdla tenon_cuda tenon_emulator LIBRARY DESTINATION tenon)
install(TARGETS ${hpvm_archives} ARCHIVE DESTINATION tenon)
install(DIRECTORY include/tenon/hpvm DESTINATION tenon/include/tenon)
if(SKBUILD_DATA_DIR)
  tenon_install_usage(${SKBUILD_DATA_DIR}/share)
endif()

list(FILTER wheel_packages INCLUDE REGEX "-dev$")
list(JOIN wheel_packages " " compiled_in)
install(CODE "
  execute_process(
    COMMAND \"${Python_EXECUTABLE}\" \"${PROJECT_SOURCE_DIR}/scripts/bundle_libraries.py\"
      --program \"$<TARGET_FILE:tenon>\" --package \"\${CMAKE_INSTALL_PREFIX}/tenon\"
      --licences \"${SKBUILD_METADATA_DIR}/licenses/bundled\" --compiled-in ${compiled_in}
    COMMAND_ERROR_IS_FATAL ANY)
  file(GLOB libraries \"\${CMAKE_INSTALL_PREFIX}/tenon/lib/*\")
  foreach(library \${libraries})
    file(RPATH_REMOVE FILE \${library})
  endforeach()")
